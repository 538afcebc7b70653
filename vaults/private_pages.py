"""Finds private content in a personal vault, and keeps the pages of an agent that has read some private too."""

from core.errors import Forbidden
from policy.call import Call
from vaults import pages, paths
from vaults.git import FILE_MODES
from vaults.vault import Vault


def has_private_history(vault: Vault) -> bool:
    """Return whether any version of a personal vault has a private page, or an attachment, which counts as private."""
    if vault.head is None:
        return False
    repository = vault.repository
    page_versions = []
    for entry in repository.list_changes_in(list(repository.list_new_commits(None, vault.head))):
        if entry.mode not in FILE_MODES or not paths.is_content(entry.path):
            continue
        if not paths.is_page(entry.path):
            return True
        page_versions.append(entry)
    return any(_is_private_page(entry.path, content) for entry, content in repository.read_entries(page_versions))


def lacks_required_mark(call: Call, path: str, content: bytes) -> bool:
    """Return whether a file is a page that is not marked as private, from an agent that has read private content."""
    return call.caller.has_read_private and paths.is_page(path) and not _is_private_page(path, content)


def check_marked(call: Call, path: str, content: bytes) -> None:
    """Refuse a page that lacks the private mark which the caller's pages need."""
    if lacks_required_mark(call, path, content):
        raise Forbidden(f"{path}: you have been given private content, so give the page the property `private: true`.")


def _is_private_page(path: str, content: bytes) -> bool:
    """Return whether a version of a page is marked as private."""
    return pages.parse(path, pages.decode_text(content)).private
