"""Proposals that arrive by git: a new file in `proposals/` opens one, and its author may change or delete it."""

import math

from sqlmodel import select

from core.errors import Forbidden, Problem
from policy.screening import refuse_blocked
from proposals import files, landing
from proposals.merge import applies
from proposals.models import Draft, Proposal
from proposals.revisions import draft_of
from tenancy.directory import shares_automatically
from vaults.git import FILES, Entry
from vaults.pages import text_of
from vaults.paths import PROPOSALS
from vaults.push_rules import Push

_VERSIONS_COMPARED = 10


def check_push(push: Push) -> None:
    call = push.vault.call
    agent = call.caller.kind == "agent"
    with call.read() as db:
        of_team = select(Proposal).where(Proposal.team_id == call.store.id, Proposal.state == "open")
        waiting = {proposal.file: proposal for proposal in db.exec(of_team)}
        automatic = shares_automatically(db, call.store.id, call.caller.person_id)
    if agent:
        if not automatic:
            raise Forbidden("Your owner's sharing with this team is `ask`, so you may not push. Use proposals.create.")
        _allow_own_files(push, waiting)
    changed = []
    for entry in push.changes:
        if files.is_proposal_file(entry.path) and (not agent or entry.path in push.allowed):
            try:
                changed += _change(push, entry, waiting.get(entry.path))
            except Problem as problem:
                # A refused push would stall a person's sync, so their file lands and only the proposal is refused.
                if agent:
                    raise type(problem)(f"{entry.path}: {problem.detail}") from None
                push.warnings.append(f"No proposal was made or changed by {entry.path}: {problem.detail}")
    push.notes |= landing.notes_for(changed)


def _allow_own_files(push: Push, waiting: dict[str, Proposal]) -> None:
    """Allow the agent's own files, and screen all that it wrote on the way, which stays in history."""
    call = push.vault.call

    def own(path: str) -> bool:
        proposal = waiting.get(path)
        return proposal.author_id == call.caller.person_id if proposal else not push.vault.holds(path)

    touched = [entry for entry in push.touched if files.is_proposal_file(entry.path) and own(entry.path)]
    push.allowed |= {entry.path for entry in touched}
    if not any(entry.path == PROPOSALS and entry.mode in FILES for entry in push.touched):
        push.allowed.add(PROPOSALS)
    written = {entry.object_id: entry.path for entry in touched if entry.mode in FILES}
    written |= {commit: f"commit {commit[:7]}" for commit in push.commits}
    for where, content in zip(written.values(), push.incoming.contents(list(written)), strict=True):
        for text in (where, *files.parts(text_of(content))):
            refuse_blocked(call.runtime.screener.screen(text, contacts=False), where)


def _change(push: Push, entry: Entry, earlier: Proposal | None) -> list[Proposal]:
    call = push.vault.call
    if earlier and earlier.author_id != call.caller.person_id:
        raise Forbidden("only its author changes a proposal. Decide on it in the review queue.")
    if entry.mode not in FILES:
        if earlier is None:
            return []
        earlier.state, earlier.decided_at, earlier.commit = "withdrawn", call.now, push.new
        return [earlier]
    [content] = push.incoming.contents([entry.object_id])
    path, summary, page = files.parse(text_of(content))
    with call.read() as db:
        latest = (db.get(Draft, earlier.id) or earlier) if earlier else None
    base = _base_of(push, entry.path, path, page.encode())
    if earlier and earlier.path == path and applies(push.vault, earlier.base, path, page):
        base = earlier.base
    return [landing.opened(draft_of(push.vault, path, page, summary, base, latest), entry.path)]


def _base_of(push: Push, file: str, target: str, page: bytes) -> str | None:
    """The vault as the author had it when they wrote the file, which may be older than what they have pulled since.

    A rebase hides that, so then it is the recent version of the target that their page is closest to.
    """
    repository, head = push.incoming, push.vault.head
    written = next(iter(repository.last_changes(push.new, file, 1)), push.new)
    base = head and repository.common_ancestor(head, written)
    if base is None or not repository.was_rewritten(written):
        return base
    versions = [base, *repository.last_changes(base, target, _VERSIONS_COMPARED)[1:]]
    diffs = {commit: repository.diff(repository.read(commit, target) or b"", page) for commit in versions}
    return min(diffs, key=lambda commit: diffs[commit].count("\n+") + diffs[commit].count("\n-") or math.inf)
