"""What a reviewer does: approve or reject."""

from dataclasses import replace

from pydantic import Field

from core import limits
from core.errors import Conflict
from core.shapes import ById, Output
from policy.access import check_role
from policy.call import Call
from policy.operation import operation
from policy.screening import refuse_blocked
from proposals import access, landing
from proposals.merge import merged
from proposals.models import Proposal
from proposals.operations.authoring import OneRevision
from vaults.vault import Vault

_DECIDE = "proposal.decide"


class Rejection(ById):
    reason: str | None = Field(None, max_length=2000, description="The author, their agents and the team can read it.")
    revision: int | None = Field(None, description="Refuse if the proposal is no longer at this revision.")


class Decided(Output):
    id: str
    state: str
    commit: str


def _under_review(call: Call, proposal_id: str, revision: int | None) -> Proposal:
    """Look again under the vault's lock: the page's owner or the proposal may have changed while the call waited."""
    with call.read() as db:
        seen = access.load(db, call.caller, proposal_id)
        check_role(call.caller, replace(call.resource, roles=access.roles_on(db, call.caller, seen)), _DECIDE)
    if seen.shared is None or seen.state != "open":
        raise Conflict(f"Only an open proposal can be decided, and this one's state is {seen.state}.")
    if revision not in (None, seen.shared.revision):
        raise Conflict(f"The proposal under review is at revision {seen.shared.revision}. Read it again.")
    seen.shared.reviewer_id = call.caller.person_id
    return seen.shared


@operation("proposals.approve", _DECIDE, access.proposal, writes=True)
def approve(call: Call, args: OneRevision) -> Decided:
    """Merge the revision that you read into the page, as one commit. A merge conflict leaves the proposal open."""
    vault = Vault.lock(call)
    proposal = _under_review(call, args.id, args.revision)
    page = merged(vault, proposal)
    if page is None:
        raise Conflict(
            "The page has since changed in the same place. Its author can update the proposal, or reject it."
        )
    limits.PAGE.check(len(page), "The merged page")
    vault.check_room(proposal.path)
    landing.close(vault, proposal, "approved", page)
    return Decided.model_validate(proposal)


@operation("proposals.reject", _DECIDE, access.proposal, writes=True)
def reject(call: Call, args: Rejection) -> Decided:
    """Turn a proposal down. Its text stays in the vault's git history."""
    refuse_blocked(call.runtime.screener.screen(args.reason or "", contacts=False), "reason")
    vault = Vault.lock(call)
    proposal = _under_review(call, args.id, args.revision)
    proposal.reason = args.reason or None
    landing.close(vault, proposal, "rejected")
    return Decided.model_validate(proposal)
