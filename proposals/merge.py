"""Applies a proposal to the page as it is now."""

from proposals.models import Revision
from vaults.vault import Vault


def merged(vault: Vault, revision: Revision) -> bytes | None:
    """The page with both the proposal and the edits made since its base, or None if they conflict."""
    return _merge(vault, revision.base, revision.path, revision.content)


def applies(vault: Vault, base: str | None, path: str, content: str) -> bool:
    return _merge(vault, base, path, content) is not None


def _merge(vault: Vault, base: str | None, path: str, content: str) -> bytes | None:
    proposed, current = content.encode(), vault.read(path)
    original = current if base == vault.head else vault.repository.read(base, path)
    if current in (original, proposed):
        return proposed
    if current is None or original is None:
        return None
    return vault.repository.merge(original, current, proposed)
