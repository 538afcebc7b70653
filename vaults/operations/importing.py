"""Importing files into the personal vault. An import can be repeated, and never undoes a change made in the vault."""

import base64
import hashlib
from pathlib import PurePosixPath
from typing import Literal

from pydantic import Field
from sqlmodel import col, delete, select

from core import limits
from core.errors import Conflict, Forbidden, Invalid, Problem
from core.schemas import Input, Output, Timestamp
from policy.call import Call
from policy.operation import operation
from policy.resources import own_store
from vaults import generated, paths, private_pages
from vaults.index_update import set_imported_page_dates
from vaults.models import ImportedFile, Page
from vaults.vault import Vault


class File(Input):
    path: str = Field(max_length=1000, description="The path of a page, or of a file that pages embed.")
    content: str = Field(description="The file, in base64.")
    origin: str = Field(
        default="",
        max_length=100,
        description="A name for the source folder. A file with another origin does not replace this file.",
    )
    modified_at: Timestamp | None = Field(default=None, description="The date to use for a page that states none.")


class ImportRequest(Input):
    files: list[File] = Field(max_length=200)


class Outcome(Output):
    path: str
    outcome: Literal["stored", "known", "refused"]
    reason: str | None = None


class ImportResult(Output):
    items: list[Outcome]


@operation("pages.import", ImportRequest, "vault.write", own_store, agents=True, writes=True)
def import_pages(call: Call, args: ImportRequest) -> ImportResult:
    """Copy files into `me` as one commit, byte for byte.

    A file that was imported before is updated only if the vault's copy has not been edited or deleted since. A refused
    file does not stop the others.
    """
    vault = Vault.lock(call)
    batch = _ImportBatch(vault, [file.path for file in args.files])
    outcomes = []
    for file in args.files:
        outcomes.append(batch.add(file))
    if batch.changes:
        commit = vault.commit(batch.changes, _build_commit_message(list(batch.changes)))
        vault.land(commit)
    db = call.transaction()
    is_replaced = (col(ImportedFile.store_id) == call.store.id, col(ImportedFile.path).in_(batch.records))
    db.exec(delete(ImportedFile).where(*is_replaced))
    db.insert_many(ImportedFile, [record.model_dump() for record in batch.records.values()])
    set_imported_page_dates(db, call.store.id, list(batch.records))
    return ImportResult(items=outcomes)


class _ImportBatch:
    """The files of one import. Each is checked against the vault, its last import, and the files before it.

    Attributes:
        changes: The content to commit, by path.
        records: The import records to save, by path.
    """

    def __init__(self, vault: Vault, file_paths: list[str]) -> None:
        self.changes: dict[str, bytes] = {}
        self.records: dict[str, ImportedFile] = {}
        self._vault = vault
        self._call = vault.call
        self._folded_files: set[str] = set()
        self._folded_folders: set[str] = set()
        store_id = vault.call.store.id
        last_imports = select(ImportedFile).where(
            ImportedFile.store_id == store_id, col(ImportedFile.path).in_(file_paths)
        )
        pages = select(Page).where(Page.store_id == store_id, col(Page.path).in_(file_paths))
        with vault.call.read() as db:
            self._last_imports = {record.path: record for record in db.exec(last_imports)}
            self._pages = {page.path: page for page in db.exec(pages)}

    def add(self, file: File) -> Outcome:
        """Add a file to the batch unless it is refused, and return the outcome to report."""
        try:
            self._check_path(file.path)
            changed = self._stage(file, _decode_content(file))
        except Problem as problem:
            return Outcome(path=file.path, outcome="refused", reason=problem.detail)
        return Outcome(path=file.path, outcome="stored" if changed else "known")

    def _check_path(self, path: str) -> None:
        """Refuse a path that is invalid, or that the caller may not write to."""
        call = self._call
        error = paths.find_path_error(path)
        if error:
            raise Invalid(f"The path {error}.")
        if not paths.is_content(path) or generated.is_generated_for(call, path):
            raise Invalid("Dot-folders, proposals/ and generated/ hold no pages. Rename the folder.")
        if not call.store.covers(path):
            raise Forbidden("The path lies outside the folders that this token is limited to.")
        if not paths.is_page(path) and not call.caller.sees_private:
            raise Forbidden("Only a token that sees private items may import files that are not pages.")
        page = self._pages.get(path)
        if page and page.is_closed_to(call.caller):
            raise Forbidden("This token may not change that page.")

    def _stage(self, file: File, content: bytes) -> bool:
        """Add a file to `changes` and `records` as needed, and return whether it changes the vault."""
        content_hash = _hash_content(content)
        last_import = self._last_imports.get(file.path)
        if last_import and last_import.hash == content_hash:
            return False
        current = self._vault.read(file.path)
        changed = current != content
        if changed:
            _check_replaceable(file, current, last_import)
            private_pages.check_marked(self._call, file.path, content)
            self._reserve_path(file.path)
            self.changes[file.path] = content
        self.records[file.path] = ImportedFile(
            store_id=self._call.store.id,
            path=file.path,
            origin=file.origin,
            hash=content_hash,
            modified_at=file.modified_at,
        )
        return changed

    def _reserve_path(self, path: str) -> None:
        """Reserve a path and its folders, refusing a clash with the vault or with an earlier file of the batch."""
        self._vault.check_no_name_clash(path)
        folded_path = paths.fold(path)
        folders = {str(folder) for folder in PurePosixPath(folded_path).parents[:-1]}
        if folded_path in self._folded_files or folded_path in self._folded_folders or folders & self._folded_files:
            raise Conflict("Another file or folder has the same name, apart from letter case. Rename one of them.")
        self._folded_files.add(folded_path)
        self._folded_folders |= folders


def _decode_content(file: File) -> bytes:
    """Decode a file's base64 content, refusing content that is malformed or too large."""
    try:
        content = base64.b64decode(file.content, validate=True)
    except ValueError:
        raise Invalid("The content must be in base64.") from None
    limit = limits.PAGE if paths.is_page(file.path) else limits.ATTACHMENT
    limit.check(len(content))
    return content


def _check_replaceable(file: File, current: bytes | None, last_import: ImportedFile | None) -> None:
    """Refuse a file unless its path is new, or the vault's `current` copy is what the same origin last imported."""
    if last_import and last_import.origin != file.origin:
        raise Conflict("A page of this name came from another folder. Import this one into a folder of its own.")
    imported_hash = last_import.hash if last_import else None
    current_hash = None if current is None else _hash_content(current)
    if current_hash != imported_hash:
        raise Conflict("The vault has another version of this page, or it was deleted there. Merge by hand.")


def _hash_content(content: bytes) -> str:
    """Return the hash that an import record stores for a file."""
    return hashlib.sha256(content).hexdigest()


def _build_commit_message(changed_paths: list[str]) -> str:
    """Return an import's commit message, which names the first file and counts the others."""
    first_path, *other_paths = changed_paths
    if other_paths:
        return f"Import {first_path} and {len(other_paths)} more\n"
    return f"Import {first_path}\n"
