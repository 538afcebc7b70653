"""Applies a proposal to the page as it is now."""

from proposals.models import Revision
from vaults.vault import Vault


def merged(vault: Vault, revision: Revision) -> bytes | None:
    """The page with both the proposal and the edits made since its base, or None if they conflict."""
    proposed, current = revision.content.encode(), vault.read(revision.path)
    original = current if revision.base == vault.head else vault.repository.read(revision.base, revision.path)
    if current in (original, proposed):
        return proposed
    if current is None or original is None:
        return None
    return vault.repository.merge(original, current, proposed)
