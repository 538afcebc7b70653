"""What an author does: create, update, submit and withdraw."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from core.database import TenantSession
from core.errors import Conflict
from core.shapes import ById, Input, Output, TeamName, one_line
from policy.access import check_residency
from policy.call import Call
from policy.caller import PERSONAL_VAULT, Caller, Resource
from policy.operation import operation
from policy.resources import named_team, of_vault
from policy.screening import Finding
from proposals import access, landing
from proposals.files import LONGEST_SUMMARY
from proposals.merge import applies
from proposals.models import Draft, Revision
from proposals.revisions import draft_of
from tenancy.directory import shares_automatically
from vaults.paths import Commit, PagePath
from vaults.vault import Vault

Summary = Annotated[
    str, Field(max_length=LONGEST_SUMMARY, description="One line: what changes, and why."), AfterValidator(one_line)
]


class NewProposal(Input):
    team: TeamName
    path: PagePath
    content: str = Field(description="The whole new page.")
    summary: Summary
    base: Commit | None = Field(None, description="The commit that you read. The default is the current one.")


class NewContent(ById):
    content: str = Field(description="The whole new page.")
    summary: Summary | None = None
    base: Commit | None = Field(
        None, description="The commit that you read. The default is the earlier one, or if that conflicts the current."
    )


class OneRevision(ById):
    revision: int = Field(description="The revision that you saw.")


class Standing(Output):
    id: str
    state: str
    revision: int
    unsubmitted: bool = Field(description="This revision is private until its author submits it.")
    findings: list[Finding]


def _standing(revision: Revision, state: str) -> Standing:
    unsubmitted = isinstance(revision, Draft) and state != "withdrawn"
    return Standing.model_validate({**revision.model_dump(), "state": state, "unsubmitted": unsubmitted})


def _team_in_private(db: TenantSession, caller: Caller, args: NewProposal) -> Resource:
    """The team learns nothing of the call unless the proposal reaches it."""
    return replace(named_team(db, caller, args), chain=caller.person_id)


def _proposal_in_private(db: TenantSession, caller: Caller, args: ById) -> Resource:
    return replace(access.proposal(db, caller, args), chain=caller.person_id)


def _crosses_at_once(call: Call) -> bool:
    with call.read() as db:
        return call.caller.kind == "human" or shares_automatically(db, call.store.id, call.caller.person_id)


def _keep_private(call: Call, draft: Draft) -> None:
    check_residency(call.caller, of_vault(call.caller, PERSONAL_VAULT))
    call.transaction().merge(draft)


def _undecided(call: Call, proposal_id: str) -> access.Seen:
    with call.read() as db:
        seen = access.load(db, call.caller, proposal_id)
    if seen.state not in ("draft", "open"):
        raise Conflict(f"This proposal is {seen.state} already. Make a new one.")
    return seen


@operation("proposals.create", "proposal.create", _team_in_private, agents=True, writes=True)
def create(call: Call, args: NewProposal) -> Standing:
    """Propose a new version of a team page for a person to review. Read the page first, and send all of it. An
    agent's proposal is a private draft until its owner submits it, unless their sharing with the team is `auto`."""
    vault = Vault.lock(call)
    draft = draft_of(vault, args.path, args.content, args.summary, args.base or vault.head, None)
    if _crosses_at_once(call):
        return _standing(landing.share(vault, draft, None), "open")
    call.entry.resource = draft.id
    _keep_private(call, draft)
    return _standing(draft, "draft")


@operation("proposals.update", "proposal.revise", _proposal_in_private, agents=True, writes=True)
def update(call: Call, args: NewContent) -> Standing:
    """Replace the text of your proposal with a new revision. A draft stays a draft. Under `ask`, an agent's update to
    an open proposal stays private until its owner submits it."""
    vault = Vault.lock(call)
    seen = _undecided(call, args.id)
    shared = seen.shared if _crosses_at_once(call) else None
    # Nothing of a private update goes to the team unless it is sent again or submitted.
    earlier = shared or seen.latest
    base = args.base or (earlier.base if applies(vault, earlier.base, earlier.path, args.content) else vault.head)
    draft = draft_of(vault, earlier.path, args.content, args.summary or earlier.summary, base, seen.latest)
    if shared:
        return _standing(landing.share(vault, draft, shared), "open")
    _keep_private(call, draft)
    return _standing(draft, seen.state)


@operation("proposals.submit", "proposal.submit", _proposal_in_private, writes=True)
def submit(call: Call, args: OneRevision) -> Standing:
    """Send your draft, or your agent's private update, to the team for review."""
    vault = Vault.lock(call)
    seen = _undecided(call, args.id)
    if seen.draft is None:
        raise Conflict("This proposal is open already, and has no update to submit.")
    if seen.draft.revision != args.revision:
        raise Conflict(f"The draft has changed and is at revision {seen.draft.revision}. Read it again.")
    return _standing(landing.share(vault, seen.draft, seen.shared), "open")


@operation("proposals.withdraw", "proposal.revise", _proposal_in_private, agents=True, writes=True)
def withdraw(call: Call, args: ById) -> Standing:
    """Take back your draft or open proposal. Text that was open stays in the vault's git history."""
    vault = Vault.lock(call)
    seen = _undecided(call, args.id)
    if seen.shared:
        landing.close(vault, seen.shared, "withdrawn")
        return _standing(seen.shared, "withdrawn")
    draft = call.transaction().get_one(Draft, args.id)
    draft.state = "withdrawn"
    return _standing(draft, "withdrawn")
