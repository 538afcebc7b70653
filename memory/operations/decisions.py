"""Operations that list and review decisions."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator
from sqlalchemy.orm import aliased
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from core.database import TenantSession
from core.paging import Listing, PageRequest, fetch_page
from core.schemas import ById, Output, Timestamp
from memory import privacy
from memory.evidence import Evidence, load_evidence
from memory.intake import Label
from memory.items import corrections, review, store
from memory.items.status import DecisionStatus, derive_decision_status, get_replaced_by, is_original_decision
from memory.models import Decision, Provenance
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import own_store

ItemText = Annotated[str, Field(pattern=r"\S", max_length=review.MAX_TEXT_CHARS)]


class ItemFilter(PageRequest):
    session: Label | None = Field(default=None, description="Only what was said in this meeting or conversation.")
    event: Label | None = Field(default=None, description="Only what quotes the event with this id.")
    since: Timestamp | None = Field(default=None, description="Inclusive.")
    until: Timestamp | None = Field(default=None, description="Exclusive.")
    newest_first: bool = False


class DecisionFilter(ItemFilter):
    status: DecisionStatus | None = Field(default=None, description="The default is all but `dismissed`.")


class ItemUpdate(ById):
    revision: Label | None = Field(default=None, description="The `revision` that you read. A stale one is refused.")
    unreview: bool = Field(
        default=False, description="Take back the review, so that the status is derived and extraction applies again."
    )

    @model_validator(mode="after")
    def _require_unreview_alone(self) -> Self:
        """Refuse a request that takes back the review and also changes something, which is a review."""
        changes = self.model_dump(exclude={"id", "revision", "unreview"})
        if self.unreview and any(changes.values()):
            raise ValueError("must not have `unreview` together with a change")
        return self


class DecisionUpdate(ItemUpdate):
    status: DecisionStatus | None = Field(default=None, description="`current` confirms the decision.")
    text: ItemText | None = None


class ItemEntry(Output):
    id: str
    text: str
    at: datetime = Field(description="When it was said.")
    session: str | None
    source: str | None = Field(description="The source of the event that it quotes first, such as `mail`.")
    private: bool
    extractor: str = Field(description="`recorded`, `built-in`, or `model:` or `agent:` and a name.")
    extractor_version: str
    reviewed_at: datetime | None = Field(description="When you or your agent last confirmed, edited or dismissed it.")
    locked: bool = Field(description="You reviewed it yourself, so no agent can overrule you.")
    revision: str = Field(description="Changes when the item is edited or its status is set.")
    evidence: list[Evidence] = Field(description="The best quote first.")


class DecisionEntry(ItemEntry):
    status: DecisionStatus
    reason: str | None
    dissent: str | None
    replaced_by: str | None = Field(description="The id of the later decision that took over.")
    replacement: str | None = Field(description="The text of that decision.")


def _own_decision(db: TenantSession, caller: Caller, args: ById) -> Resource:
    """Load the resource for a call on one of the caller's decisions, or raise NotFound if the decision is hidden."""
    personal_store = own_store(db, caller, args)
    return replace(personal_store, id=store.load_item(db, caller, Decision, args.id).id)


@operation("decisions.list", DecisionFilter, "memory.read", own_store, agents=True)
def list_decisions(call: Call, args: DecisionFilter) -> Listing[DecisionEntry]:
    """List what was decided in your meetings, conversations and notes, with quotes, in the order it was said.

    A decision that was only restated later is listed once, and under each `session` in which it came up.
    """
    query = select_matching_items(call.caller, Decision, args)
    status = derive_decision_status(call.caller)
    query = query.where(status == args.status if args.status else status != "dismissed")
    if args.session is None and args.event is None:
        query = query.where(is_original_decision(call.caller))
    with call.read() as db:
        order = [Decision.at, Decision.position, Decision.id]
        decisions, next_cursor = fetch_page(db, query, order, args, descending=args.newest_first)
        return Listing(items=build_decision_entries(db, call.caller, decisions), next=next_cursor)


@operation("decisions.get", ById, "memory.read", _own_decision, agents=True)
def get_decision(call: Call, args: ById) -> DecisionEntry:
    """Get one decision, whatever its status."""
    with call.read() as db:
        [entry] = build_decision_entries(db, call.caller, [store.load_item(db, call.caller, Decision, args.id)])
    return entry


@operation("decisions.update", DecisionUpdate, "memory.write", _own_decision, agents=True, writes=True, quotes=True)
def update_decision(call: Call, args: DecisionUpdate) -> DecisionEntry:
    """Confirm, reword or dismiss a decision. No later extraction undoes this."""
    text = review.clean_text(call, args.text)
    db = call.transaction()
    decision = store.load_item(db, call.caller, Decision, args.id)
    review.check_revision(call.caller, decision, args.revision)
    was_dismissed = decision.choice == "dismissed"
    old_text = decision.text
    if args.unreview:
        review.withdraw_review(call, decision)
    else:
        review.mark_reviewed(call, decision, choice=args.status, is_edit=text is not None)
    if text is not None:
        review.set_text(call, decision, text)
    store.save_item(db, decision)
    review.share_dismissal(call, decision, was_dismissed=was_dismissed)
    if decision.private:
        privacy.hide_dependents(call, [decision.id])
    if decision.choice in ("dismissed", "replaced") or decision.text != old_text:
        corrections.announce_corrected(call, db, [decision.id])
    corrections.announce_replaced(call, db, [decision])
    [entry] = build_decision_entries(db, call.caller, [decision])
    return entry


def select_matching_items(caller: Caller, table: type[store.ItemT], args: ItemFilter) -> SelectOfScalar[store.ItemT]:
    """Build the query for the caller's visible items in a filter's session, event and period."""
    query = store.select_visible_items(caller, table)
    if args.session is not None:
        query = query.where(table.session == args.session)
    if args.event is not None:
        quoting_ids = select(Provenance.derived_id).where(
            Provenance.store_id == caller.person_id, Provenance.source_id == args.event
        )
        query = query.where(col(table.id).in_(quoting_ids))
    if args.since:
        query = query.where(table.at >= args.since)
    if args.until:
        query = query.where(table.at < args.until)
    return query


def build_decision_entries(db: TenantSession, caller: Caller, decisions: Sequence[Decision]) -> list[DecisionEntry]:
    """Return decisions as the API shows them."""
    decision_ids = [decision.id for decision in decisions]
    evidence = load_evidence(db, caller, decision_ids)
    successor = aliased(Decision)
    is_successor = col(successor.id) == get_replaced_by(caller, Decision)
    query = select(Decision.id, derive_decision_status(caller), successor.id, successor.text)
    query = query.outerjoin(successor, is_successor).where(col(Decision.id).in_(decision_ids))
    derived_fields = {}
    for decision_id, status, successor_id, successor_text in db.exec(query):
        derived_fields[decision_id] = {"status": status, "replaced_by": successor_id, "replacement": successor_text}

    entries = []
    for decision in decisions:
        if decision.id in derived_fields:
            fields = decision.model_dump() | derived_fields[decision.id]
            fields["evidence"] = evidence[decision.id]
            fields["revision"] = review.compute_revision(caller, decision)
            entries.append(DecisionEntry.model_validate(fields))
    return entries
