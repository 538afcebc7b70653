"""The operation that forgets an item, a source, a session or a period of time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pydantic import Field, model_validator
from sqlmodel import col

from core.database import TenantSession
from core.errors import NotFound
from core.schemas import Input, Output, Timestamp
from memory import facts, forgetting, log, provenance
from memory.deletion_plan import DeletionPlan, plan_deletion
from memory.forget_preview import MAX_NAMED_ENTRIES, NamedEntry, name_erased, name_restored
from memory.intake import Label
from memory.items import store
from memory.models import Commitment, Decision, Event, Fact, Item
from memory.revocations import describe_forgetting
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import own_store
from recall.read_scope import ReadScope
from tenancy.lifecycle.legal_holds import check_not_held


class ForgetRequest(Input):
    id: str | None = Field(
        default=None,
        max_length=100,
        description="The id of an event, a fact, a decision or a commitment. Or give any of the next four fields.",
    )
    source: Label | None = None
    session: Label | None = None
    since: Timestamp | None = Field(default=None, description="Inclusive.")
    until: Timestamp | None = Field(default=None, description="Exclusive.")
    preview: bool = Field(default=False, description="Report what would be erased, and erase nothing.")

    @model_validator(mode="after")
    def _require_id_or_filters(self) -> Self:
        """Refuse a request that has both an id and filters, or neither."""
        has_id = self.id is not None
        has_filters = any(value is not None for value in (self.source, self.session, self.since, self.until))
        if has_id == has_filters:
            raise ValueError("must have either `id`, or some of `source`, `session`, `since` and `until`")
        return self


class PageName(Output):
    vault: str
    path: str


class ForgetResult(Output):
    events: list[str] = Field(description="The events that you named, and the recaps and commitments that quote them.")
    facts: list[str] = Field(
        description="The facts that you named or stated in that period, and those that rested only on these events."
    )
    decisions: list[str] = Field(description="The decisions that you named, or that rested only on these events.")
    commitments: list[str] = Field(description="The commitments that you named, or that rested only on these events.")
    erased: list[NamedEntry] = Field(description=f"In a preview only, the first {MAX_NAMED_ENTRIES} of all those.")
    restored: list[NamedEntry] = Field(
        description="The older facts, decisions and commitments that hold again, since what ended them is erased."
    )
    rewritten: list[str] = Field(description="The decisions and commitments that fall back on a remaining quote.")
    briefs: int = Field(description="How many briefs lose the lines that drew on any of this, or go altogether.")
    drafts: int = Field(description="How many of a routine's unsubmitted drafts go.")
    tasks: int = Field(description="How many tasks go, or are reworded like their commitments.")
    guidance: int = Field(description="How many lines of learned guidance go, or lose one of their prompts.")
    receipts: int = Field(description="How many receipts lost an item or their query.")
    pages: list[PageName] = Field(
        description="Written pages that seem to repeat what was erased. They stay until you edit them."
    )


def _own_item_or_store(db: TenantSession, caller: Caller, args: ForgetRequest) -> Resource:
    """Load the resource for memory.forget: the caller's event or fact if an id is given, or else their store."""
    if args.id is None:
        return own_store(db, caller, args)
    _load_by_id(db, caller, args.id)
    return replace(own_store(db, caller, args), id=args.id)


@operation("memory.forget", ForgetRequest, "memory.forget", _own_item_or_store, writes=True, deletes=True, quotes=True)
def forget_memory(call: Call, args: ForgetRequest) -> ForgetResult:
    """Erase events, facts, decisions or commitments for good, with all that derives from them.

    Recording a forgotten event's `key` again stores nothing. Under a legal hold, the call fails with `conflict`.
    """
    scope = ReadScope.for_caller(call)
    if args.preview:
        with call.read() as db:
            check_not_held(db, call.caller.person_id)
            plan = _plan(call, db, args)
            return _describe(call, db, scope, plan).model_copy(update={"erased": name_erased(call.caller, plan)})
    db = call.transaction()
    check_not_held(db, call.caller.person_id)
    if args.id:
        _load_by_id(db, call.caller, args.id)
    with forgetting.begin_forgetting(call) as change:
        with db.unlocked():
            plan = _plan(call, db, args)
            result = _describe(call, db, scope, plan)
            revocation = describe_forgetting(db, plan)
        # A hold may have been placed while the plan was made.
        check_not_held(db, call.caller.person_id)
        changed_receipts = forgetting.carry_out_in_steps(change, plan, revocation)
    return result.model_copy(update={"receipts": changed_receipts})


def _plan(call: Call, db: TenantSession, args: ForgetRequest) -> DeletionPlan:
    """Plan to delete what a request names."""
    named = [_load_by_id(db, call.caller, args.id)] if args.id else _load_by_filters(db, call.caller, args)
    return plan_deletion(db, call.store.id, named)


def _describe(call: Call, db: TenantSession, scope: ReadScope, plan: DeletionPlan) -> ForgetResult:
    """Return the reply for a plan that has not been carried out yet."""
    pages = forgetting.find_repeating_pages(db, scope, plan)
    rewritten_items = [survivor.row for survivor in plan.survivors if survivor.new_fields]
    return ForgetResult(
        events=[event.id for event in plan.events],
        facts=_list_visible_ids(call.caller, plan.facts, Fact),
        decisions=_list_visible_ids(call.caller, plan.items, Decision),
        commitments=_list_visible_ids(call.caller, plan.items, Commitment),
        erased=[],
        restored=name_restored(db, call.caller, plan, call.now),
        rewritten=_list_visible_ids(call.caller, rewritten_items, Decision, Commitment),
        briefs=_count_dependents(plan, provenance.BRIEF),
        drafts=_count_dependents(plan, provenance.DRAFT),
        tasks=_count_dependents(plan, provenance.TASK),
        guidance=_count_dependents(plan, provenance.GUIDANCE),
        receipts=0,
        pages=[PageName(vault=vault, path=path) for vault, path in pages],
    )


def _list_visible_ids(caller: Caller, rows: Sequence[Fact | Item], *tables: type[Fact | Item]) -> list[str]:
    """Return the ids of those rows that are in one of the tables, and that the caller may see."""
    return [row.id for row in rows if isinstance(row, tables) and (caller.sees_private or not row.private)]


def _count_dependents(plan: DeletionPlan, kind: str) -> int:
    """Return how many things of one kind, such as briefs, a plan deletes or changes."""
    return len(provenance.collect_whole_ids(plan.dependents, kind))


def _load_by_id(db: TenantSession, caller: Caller, row_id: str) -> Event | Fact | Item:
    """Return the caller's visible event, fact, decision or commitment that has this id, or raise NotFound."""
    row = (
        db.exec(log.select_visible_events(caller).where(Event.id == row_id)).first()
        or db.exec(facts.select_visible_facts(caller).where(Fact.id == row_id)).first()
        or store.find_item(db, caller, Decision, row_id)
        or store.find_item(db, caller, Commitment, row_id)
    )
    if row is None:
        raise NotFound("event, fact, decision or commitment")
    return row


def _load_by_filters(db: TenantSession, caller: Caller, args: ForgetRequest) -> Sequence[Event | Fact]:
    """Return the events that pass the request's filters, and the facts that were stated without evidence in its period.

    Facts have no source or session, so a request that names either takes no facts.
    """
    event_query = log.select_matching_events(
        caller, source=args.source, session=args.session, since=args.since, until=args.until
    )
    events = list(db.exec(event_query))
    if args.source is not None or args.session is not None:
        return events

    fact_query = facts.select_visible_facts(caller).where(col(Fact.unaided))
    if args.since:
        fact_query = fact_query.where(Fact.recorded_at >= args.since)
    if args.until:
        fact_query = fact_query.where(Fact.recorded_at < args.until)
    return [*events, *db.exec(fact_query)]
