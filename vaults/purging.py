"""Rewrites a vault's history without some texts or some files, using git-filter-repo."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlmodel import col, delete, select

from core.database import TenantSession
from core.errors import Invalid
from policy.call import Call
from policy.idempotency import drop_quoting_replies
from tenancy.models import Person
from vaults import history, last_reads, properties
from vaults.git import (
    BRANCH,
    FILE_MODES,
    IGNORE_OPERATOR_CONFIG,
    MAX_COMMAND_SECONDS,
    Repository,
    TreeEntry,
    encode_lines,
)
from vaults.models import PurgedObject, Refusal
from vaults.pages import decode_text
from vaults.paths import is_in_proposals

# The key under which a purge describes itself in the notes of `CommitLanded`.
PURGE_NOTE_KEY = "purge"
REPLACEMENT = "[purged]"


@dataclass
class PurgeSearch:
    """The domain event that asks other features what they store of the texts and the paths to purge.

    Attributes:
        missing: The texts that git does not have. A handler removes each that its feature stores.
        source_ids: A handler adds the id of each row that the purge will change, so that what derives from it goes.
        proposal_files: A handler adds the file of each proposal for a purged path, by the proposal's id.
        renames: A handler adds a new path for each file that the server named after a text to purge, by its old path.
    """

    call: Call
    texts: Sequence[str]
    paths: Sequence[str]
    missing: set[str]
    source_ids: set[str] = field(default_factory=set)
    proposal_files: dict[str, str] = field(default_factory=dict)
    renames: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RewrittenHistory:
    """The result of a rewrite.

    Attributes:
        head: The new head of the branch.
        new_commit_ids: The new id of each commit that changed, by its old id.
        removed_object_ids: The commits and file versions that are gone, and that no push may bring back.
        changed_paths: The files that have lost a version.
    """

    head: str
    new_commit_ids: dict[str, str]
    removed_object_ids: list[str]
    changed_paths: set[str]


def is_within(path: str, purged_paths: Sequence[str]) -> bool:
    """Return whether `path` is one of the purged paths, or lies in a folder that is."""
    return any(f"{path}/".startswith(f"{purged_path}/") for purged_path in purged_paths)


def find_missing_texts(repository: Repository, texts: Sequence[str]) -> set[str]:
    """Return the texts that occur nowhere in the branch's history."""
    missing = set(texts)
    if texts:
        for _, content in read_all_objects(repository):
            missing = {text for text in missing if text.encode() not in content}
    return missing


def find_missing_paths(repository: Repository, paths: Sequence[str]) -> set[str]:
    """Return the paths that no commit of the branch has."""
    return {path for path in paths if not history.list_all_changes(repository, None, BRANCH, path, 1)}


def add_earlier_paths(repository: Repository, head: str, paths: Sequence[str]) -> list[str]:
    """Return the paths, and each other path that their files have had, under which older versions would stay.

    Raise `Invalid` if another file has such a path now, since that file would be purged too.
    """
    all_paths = list(paths)
    if not paths:
        return all_paths
    current_files = set(repository.list_files(head))
    for old_path, new_path in history.list_all_renames(repository, head):
        if not is_within(new_path, all_paths) or is_within(old_path, all_paths):
            continue
        if old_path in current_files:
            raise Invalid(
                f"Nothing was changed. {new_path} used to be {old_path}, which is another file now. "
                "Rename that file first, or purge it too."
            )
        all_paths.append(old_path)
    return all_paths


def rewrite_history(repository: Repository, search: PurgeSearch) -> RewrittenHistory:
    """Build a history without the texts and paths, and add its objects to the repository without moving any ref."""
    versions = list_file_versions(repository)
    with repository.open_scratch_folder() as folder:
        copy = Repository(folder / "copy.git")
        copy.create()
        copy.run("fetch", "--quiet", str(repository.path), f"{BRANCH}:{BRANCH}")
        ids_before = _list_commit_and_blob_ids(copy)
        _run_filter_repo(copy, folder, search, versions)
        head = copy.head()
        assert head
        ids_after = _list_commit_and_blob_ids(copy)
        _check_texts_are_gone(copy, search.texts)
        copy.copy_objects(repository, None, head)
        new_commit_ids = _read_commit_map(copy)
    removed_sizes = repository.read_sizes(sorted(ids_before - ids_after))
    # An empty file is nobody's secret, and refusing it would refuse every new note.
    removed_object_ids = [object_id for object_id, size in removed_sizes.items() if size > 0]
    changed_paths = set()
    for version in versions:
        if version.object_id in removed_sizes or is_within(version.path, search.paths):
            changed_paths.add(version.path)
    return RewrittenHistory(head, new_commit_ids, removed_object_ids, changed_paths)


def prune(repository: Repository) -> None:
    """Delete from the disk every object that is not in the branch's history. The caller holds the vault's lock."""
    repository.run("repack", "-a", "-d", "--quiet")
    repository.run("prune", "--expire=now")
    (repository.path / "objects/info/commit-graph").unlink(missing_ok=True)


def drop_purged(db: TenantSession, store_id: str, object_ids: Sequence[str]) -> None:
    """Record the objects that a purge removed, and delete the refused pushes and replies that may hold its texts."""
    known_ids = db.exec(select(PurgedObject.object_id).where(PurgedObject.store_id == store_id))
    rows = [(store_id, object_id) for object_id in sorted(set(object_ids).difference(known_ids))]
    db.insert_tuples(PurgedObject, ("store_id", "object_id"), rows)
    db.exec(delete(Refusal).where(col(Refusal.store_id) == store_id))
    is_personal = db.get(Person, store_id) is not None
    drop_quoting_replies(db, store_id if is_personal else None)
    last_reads.forget_missing_pages(db, store_id)


def _run_filter_repo(copy: Repository, folder: Path, search: PurgeSearch, versions: Sequence[TreeEntry]) -> None:
    """Rewrite `copy` in place with git-filter-repo. The rule files go in `folder`, which is the copy's parent."""
    # Commit messages have the old names of the renamed files.
    texts = [*search.renames, *search.texts]
    path_rules = [f"regex:^{_escape_bytes(path)}(/|$)" for path in search.paths]
    path_rules += [f"regex:^{_escape_bytes(old)}$==>{new}" for old, new in search.renames.items()]
    text_rules = [f"regex:{_escape_bytes(text)}==>{REPLACEMENT}" for text in texts]
    rule_files = {
        "texts": text_rules,
        "messages": [*_build_file_name_rules(search, versions), *text_rules],
        "paths": path_rules,
        "blobs": _find_proposal_blobs(copy, versions, search),
    }
    for name, rules in rule_files.items():
        (folder / name).write_bytes(encode_lines(rules))
    # Commits stay even if they are left empty, so that each proposal's base has a successor.
    options = ["--force", "--quiet", "--prune-empty=never", "--prune-degenerate=never", "--preserve-commit-hashes"]
    options += ["--replace-message", "../messages"]
    if texts:
        options += ["--replace-text", "../texts"]
    if path_rules:
        options += ["--invert-paths", "--paths-from-file", "../paths", "--strip-blobs-with-ids", "../blobs"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = [sys.executable, "-P", "-m", "git_filter_repo", *options]
    subprocess.run(
        command,
        cwd=copy.path,
        env=environment | IGNORE_OPERATOR_CONFIG,
        check=True,
        capture_output=True,
        timeout=MAX_COMMAND_SECONDS,
    )


def _build_file_name_rules(search: PurgeSearch, versions: Sequence[TreeEntry]) -> list[str]:
    """Return the rule that takes the purged files' paths out of commit messages, if any file is purged."""
    files = {version.path for version in versions if is_within(version.path, search.paths)}
    if not files:
        return []
    any_file = "|".join(map(_escape_bytes, sorted(files, key=len, reverse=True)))
    return [rf"regex:(?<![\w/.-])(?:{any_file})(?![\w/-])==>{REPLACEMENT}"]


def list_file_versions(repository: Repository) -> list[TreeEntry]:
    """Return each version of each file in the branch's history."""
    entries = repository.list_changes_in(list(repository.list_new_commits(None, BRANCH)))
    return [entry for entry in entries if entry.mode in FILE_MODES]


def _find_proposal_blobs(repository: Repository, versions: Sequence[TreeEntry], search: PurgeSearch) -> list[str]:
    """Return the versions of files in `proposals/` that hold a copy of a purged path, or text that went into one.

    A suggestion's file names no target, so it is recognized by its proposal's id or, as its author pushed it, by name.
    """
    if not search.paths or search.call.store.is_personal:
        return []
    entries = [entry for entry in versions if is_in_proposals(entry.path)]
    file_names = set(search.proposal_files.values())
    matching_ids = []
    for entry, content in repository.read_entries(entries):
        frontmatter, _ = properties.split_frontmatter(decode_text(content))
        proposal_id = properties.get_first_value(frontmatter, "proposal")
        is_listed = proposal_id in search.proposal_files if proposal_id else entry.path in file_names
        if is_listed or is_within(properties.get_first_value(frontmatter, "target"), search.paths):
            matching_ids.append(entry.object_id)
    return matching_ids


def _escape_bytes(text: str) -> str:
    """Escape every byte of a text, so that none can be read as the syntax of git-filter-repo's rule files."""
    return "".join(f"\\x{byte:02x}" for byte in text.encode())


def _read_commit_map(copy: Repository) -> dict[str, str]:
    """Return the new id of each commit that git-filter-repo changed, by its old id."""
    _header, *lines = (copy.path / "filter-repo/commit-map").read_text().splitlines()
    new_commit_ids = {}
    for line in lines:
        old_id, new_id = line.split()
        if old_id != new_id:
            new_commit_ids[old_id] = new_id
    return new_commit_ids


def _list_commit_and_blob_ids(repository: Repository) -> set[str]:
    """Return the ids of the commits and file versions in the branch's history, without the trees."""
    blob_ids = repository.run("rev-list", "--objects", "--no-object-names", "--filter=object:type=blob", BRANCH)
    return {*blob_ids.decode().split(), *repository.list_new_commits(None, BRANCH)}


def read_all_objects(repository: Repository) -> Iterator[tuple[str, bytes]]:
    """Iterate over a path and the content of each object in history. Commits and root trees have the path ""."""
    listing = repository.run("rev-list", "--objects", BRANCH).decode(errors="replace")
    path_by_id = dict(re.findall(r"^([0-9a-f]{40}) ?(.*)", listing, re.MULTILINE))
    return zip(path_by_id.values(), repository.read_objects(list(path_by_id)), strict=True)


def _check_texts_are_gone(copy: Repository, texts: Sequence[str]) -> None:
    """Refuse the purge if a text remains in a place that git-filter-repo does not rewrite."""
    for path, content in read_all_objects(copy):
        if any(text.encode() in content for text in texts):
            raise Invalid(
                f"The text is also in a binary file, a file's name or an author's name, at {path or 'the top level'}. "
                "Nothing was changed. Purge that file by its path, in the same command."
            )
