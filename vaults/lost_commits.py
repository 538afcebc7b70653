"""Keeps a clone from silently dropping commits that a restore or a rewind took off the vault's branch.

`git pull --rebase` takes whatever was once on the remote branch for the remote's own work, and drops it when it is no
longer there. So a fetch is refused if the clone says that it has such a commit. A clone says what it has only if there
is something new to fetch, which is why the branch gets an empty commit, the marker, after the loss.
"""

import re
from pathlib import Path
from typing import ClassVar

from sqlmodel import col, select

from core.database import TenantSession, in_batches
from core.errors import Conflict
from policy import revocation_log
from policy.call import Call
from policy.revocations import StoreRevocation
from tenancy.hosting import NODE_TOKEN_KIND
from vaults.git import Repository, encode_lines
from vaults.models import Head, LostCommit, PurgedObject

_HAVE_LINE = re.compile(rb"have ([0-9a-f]{40})")
# Deleting the tracking branch makes git forget what was on it. Without negotiation, the fetch names no commit.
_MERGE_ADVICE = """\
The server was restored to an earlier state, and this clone has commits that the server lacks.
A rebase would drop them, so nothing was fetched. To bring them back, run:
  git branch -dr origin/main
  git -c fetch.negotiationAlgorithm=noop pull --no-rebase --no-edit --allow-unrelated-histories
  git push"""
_CLONE_ADVICE = """\
The server was restored to an earlier state, and this clone has commits that the server lacks.
They also hold what was purged from the vault, so they cannot come back. Clone the vault again,
copy over the missing edits without what was purged, and delete this copy."""


class HeadMoved(StoreRevocation, frozen=True):
    """A commit that a clone may know as the head of a vault's branch."""

    kind: ClassVar[str] = "head"

    commit: str


def list_vault_ids(db: TenantSession) -> list[str]:
    """Return the ids of the stores whose vaults have a commit."""
    return list(db.exec(select(Head.store_id)))


def list_former_heads(db: TenantSession, log: Path, store_id: str) -> list[str]:
    """Return the commits that a vault's branch has been at, by the database and the log, without the purged ones."""
    commits = set(db.exec(select(Head.commit).where(Head.store_id == store_id)))
    for entry in revocation_log.read(log) if log.exists() else ():
        if entry.kind == HeadMoved.kind and entry.details["store_id"] == store_id:
            commits.add(entry.details["commit"])
    commits.difference_update(db.exec(select(PurgedObject.object_id).where(PurgedObject.store_id == store_id)))
    return sorted(commits)


def check_fetch(call: Call, repository: Repository, request: bytes) -> None:
    """Refuse a round of a fetch in which the clone names a commit that the vault has lost and not got back.

    A home node is not refused, because its replica has no work of its own and is simply fetched again.
    """
    named_commits = {commit.decode() for commit in _HAVE_LINE.findall(request)}
    if not named_commits or call.caller.kind == NODE_TOKEN_KIND:
        return
    with call.read() as db:
        losses = db.exec(select(LostCommit.commit, LostCommit.is_marker).filter_by(store_id=call.store.id)).all()
    if not losses:
        return
    shared_commits = list(repository.filter_existing(sorted(named_commits)))
    unknown_commits = named_commits.difference(shared_commits)
    for commit, is_marker in losses:
        if is_marker:
            is_at_risk = bool(unknown_commits) and _predates(repository, shared_commits, commit)
        else:
            is_at_risk = commit in named_commits and not _is_on_branch(repository, commit)
        if is_at_risk:
            raise Conflict(_CLONE_ADVICE if _has_purged(call, unknown_commits) else _MERGE_ADVICE)


def _is_on_branch(repository: Repository, commit: str) -> bool:
    """Return whether a commit is in the branch's history. After a rewind, the repository may have it elsewhere."""
    head = repository.head()
    return head is not None and repository.descends_from(head, commit)


def _predates(repository: Repository, shared_commits: list[str], marker: str) -> bool:
    """Return whether the commits that a clone shares with the vault show that it has not fetched the marker."""
    if not shared_commits or marker in shared_commits or not repository.filter_existing([marker]):
        return False
    return not repository.run(
        "rev-list", "-1", "--ancestry-path", "--stdin", stdin=_encode_range(marker, shared_commits)
    )


def _encode_range(marker: str, commits: list[str]) -> bytes:
    """Return the input with which `git rev-list` lists the history of `commits` after the marker."""
    return encode_lines([f"^{marker}", *commits])


def _has_purged(call: Call, commits: set[str]) -> bool:
    """Return whether a purge has removed any of these commits from the call's vault."""
    query = select(PurgedObject.object_id).where(PurgedObject.store_id == call.store.id).limit(1)
    with call.read() as db:
        return any(
            db.exec(query.where(col(PurgedObject.object_id).in_(batch))).first() for batch in in_batches(commits)
        )
