"""The operations with which the drafting routine gets its decisions, and saves a draft with its sources."""

from datetime import timedelta

from pydantic import Field
from sqlmodel import col, or_, select

from core.database import TenantSession
from core.errors import Conflict
from core.paging import Listing
from core.schemas import Line, NoInput
from memory import provenance
from memory.items import store
from memory.items.status import derive_decision_status
from memory.models import Decision, Provenance
from memory.operations.decisions import DecisionEntry, build_decision_entries
from memory.provenance import DRAFT, GUIDANCE, Link
from policy.call import Call
from policy.operation import operation
from policy.resources import own_store
from proposals import routine_drafts
from proposals.operations.authoring import NewProposal, ProposalStatus, create_proposal, start_proposal
from routines import draft_decisions, learned_guidance
from routines.built_in.meetings import TRANSCRIPT_LOOKAHEAD
from routines.models import GuidanceLine

DECISION_WINDOW = timedelta(days=1)
MAX_DECISIONS = 200


class NewDraft(NewProposal):
    decision: Line = Field(description="The id of the decision that the draft states.")
    decision_revision: Line = Field(description="The `revision` of the decision, as it was read.")
    quote: str = Field(description="The decision's best quote, as it was read.")
    guidance: list[Line] = Field(default_factory=list, description="The learned lines that a model was given.")


@operation("routines.decisions_to_draft", NoInput, "memory.write", own_store, agents=True, only="routine")
def list_decisions_to_draft(call: Call, args: NoInput) -> Listing[DecisionEntry]:
    """List the current decisions that may go into a draft and have none, oldest first.

    They are those of the last day and, this once, those whose draft has lost one of its sources.
    """
    db = call.transaction()
    is_recent = col(Decision.at).between(call.now - DECISION_WINDOW, call.now + TRANSCRIPT_LOOKAHEAD)
    lost_its_draft = col(Decision.id).in_(routine_drafts.take_decisions_to_redraft(db, call.store.id))
    draft_links = select(Provenance).where(
        Provenance.store_id == call.store.id, Provenance.source_id == Decision.id, Provenance.derived_kind == DRAFT
    )
    query = store.select_visible_items(call.caller, Decision).where(
        or_(is_recent, lost_its_draft), derive_decision_status(call.caller) == "current", ~draft_links.exists()
    )
    newest_first = db.exec(
        query.order_by(col(Decision.at).desc(), col(Decision.position).desc(), col(Decision.id)).limit(MAX_DECISIONS)
    ).all()
    decisions = draft_decisions.keep_shareable(db, newest_first[::-1])
    return Listing(items=build_decision_entries(db, call.caller, decisions))


@operation(
    "routines.draft", NewDraft, create_proposal.action, create_proposal.load_resource, agents=True, only="routine"
)
def create_draft(call: Call, args: NewDraft) -> ProposalStatus:
    """Do what proposals.create does, and link the draft to its sources in the same transaction.

    Nothing is saved if a source has been forgotten, reworded or made private since the routine read it.
    """
    draft = start_proposal(call, args)
    if draft.repeats:
        return draft
    db = call.transaction()
    if not _is_decision_unchanged(db, call, args) or not _is_guidance_unchanged(db, call, args):
        raise Conflict("The decision or the guidance changed while the draft was being written.")
    decision_link = Link("decision", args.decision)
    links = [decision_link]
    guidance_links = [Link(GUIDANCE, line_id) for line_id in args.guidance]
    for origins in provenance.trace_origins(db, [decision_link, *guidance_links]).values():
        links += origins
    provenance.replace_links(db, call.caller.person_id, DRAFT, draft.id, links)
    return draft


def _is_decision_unchanged(db: TenantSession, call: Call, args: NewDraft) -> bool:
    """Return whether a draft's decision may still be drafted, with the words and the quote that the routine read."""
    decision = store.find_item(db, call.caller, Decision, args.decision)
    if decision is None or not draft_decisions.keep_shareable(db, [decision]):
        return False
    [entry] = build_decision_entries(db, call.caller, [decision])
    return entry.revision == args.decision_revision and draft_decisions.get_quote(entry) == args.quote


def _is_guidance_unchanged(db: TenantSession, call: Call, args: NewDraft) -> bool:
    """Return whether each learned line that shaped a draft is still there, and is not private."""
    query = learned_guidance.select_visible_lines(call.caller).where(~col(GuidanceLine.private))
    return len(db.exec(query.where(col(GuidanceLine.id).in_(args.guidance))).all()) == len(set(args.guidance))
