"""The operations that record, list and delete the lines of guidance that the retrospective learns."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import Field

from core.database import TenantSession
from core.errors import NotFound
from core.paging import Listing, PageRequest, fetch_page
from core.schemas import ById, Done, Input, Line, Output
from memory import log, provenance
from memory.provenance import Link
from policy import revocations
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import own_store
from proposals.models import Proposal
from routines import learned_guidance
from routines.models import GuidanceLine
from routines.revocations import GuidanceDeletion
from vaults.paths import make_page_id


class GuidanceFilter(PageRequest):
    newest_first: bool = False


class Lesson(Input):
    key: Line = Field(description="A lesson with a known key is not learned again.")
    text: str | None = Field(max_length=2000, description="Null only marks the lesson as learned.")
    event: Line | None = Field(default=None, description="The id of the prompt that the lesson is from.")
    proposal: Line | None = Field(default=None, description="The id of the proposal whose review the lesson is from.")


class Lessons(Input):
    lessons: list[Lesson]


class GuidanceEntry(Output):
    id: str
    text: str
    at: datetime = Field(description="When the line was learned.")
    private: bool
    evidence: list[str] = Field(description="The ids of the prompts that said this. A line from a review has none.")


def _own_line(db: TenantSession, caller: Caller, args: ById) -> Resource:
    """Load the resource for a call on one of the caller's lines, or raise NotFound if the line is hidden."""
    personal_store = own_store(db, caller, args)
    return replace(personal_store, id=_load_line(db, caller, args.id).id)


@operation("guidance.list", GuidanceFilter, "memory.read", own_store, agents=True)
def list_guidance(call: Call, args: GuidanceFilter) -> Listing[GuidanceEntry]:
    """List the guidance for drafts that the retrospective has learned from reviews and from corrections to agents."""
    query = learned_guidance.select_visible_lines(call.caller)
    with call.read() as db:
        order = [GuidanceLine.at, GuidanceLine.key]
        lines, next_cursor = fetch_page(db, query, order, args, descending=args.newest_first)
        return Listing(items=_build_entries(db, lines), next=next_cursor)


@operation("guidance.delete", ById, "memory.write", _own_line, agents=True, writes=True, deletes=True)
def delete_guidance(call: Call, args: ById) -> Done:
    """Delete a line of learned guidance. It does not come back."""
    db = call.transaction()
    line = _load_line(db, call.caller, args.id)
    learned_guidance.erase(db, line)
    revocations.record(db, GuidanceDeletion(store_id=line.person_id, key=line.key))
    return Done()


@operation("guidance.learn", Lessons, "memory.write", own_store, agents=True, only="routine")
def learn_guidance(call: Call, args: Lessons) -> Listing[GuidanceEntry]:
    """Record lessons, and list the new lines. A lesson whose prompt has just been forgotten or hidden is skipped."""
    db = call.transaction()
    prompts = log.load_events(db, [lesson.event for lesson in args.lessons if lesson.event])
    shared_ids = {prompt.id for prompt in prompts.values() if prompt.store_id == call.store.id and not prompt.private}
    new_lines = []
    for lesson in args.lessons:
        if lesson.event and lesson.event not in shared_ids:
            continue
        links = [Link("event", lesson.event)] if lesson.event else _link_review(db, lesson.proposal)
        line = learned_guidance.learn(call, lesson.key, lesson.text, links)
        if line:
            new_lines.append(line)
    return Listing(items=_build_entries(db, new_lines))


def _link_review(db: TenantSession, proposal_id: str | None) -> list[Link]:
    """Return the links of a lesson from a review: to the proposal, and to the page whose heading it may name."""
    proposal = db.get(Proposal, proposal_id) if proposal_id else None
    if proposal is None:
        return []
    page_id = make_page_id(proposal.team_id, proposal.path)
    return [Link(provenance.PROPOSAL, proposal.id), Link(provenance.PAGE_HISTORY, page_id)]


def _load_line(db: TenantSession, caller: Caller, line_id: str) -> GuidanceLine:
    """Return a line that the caller may see, or raise NotFound."""
    line = db.exec(learned_guidance.select_visible_lines(caller).where(GuidanceLine.id == line_id)).first()
    if line is None:
        raise NotFound("line of guidance")
    return line


def _build_entries(db: TenantSession, lines: Sequence[GuidanceLine]) -> list[GuidanceEntry]:
    """Return lines as the API shows them."""
    links_by_id = provenance.load_links(db, [line.id for line in lines])
    entries = []
    for line in lines:
        evidence = [link.source_id for link in links_by_id[line.id] if link.source_kind == "event"]
        entries.append(GuidanceEntry.model_validate(line.model_dump() | {"evidence": evidence}))
    return entries
