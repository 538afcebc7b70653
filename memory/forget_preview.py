"""Names what a deletion plan erases, and the older values that hold again once it has been carried out."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from typing import Literal, TypeVar

from sqlmodel import col, select

from core.database import TenantSession, in_batches
from core.schemas import Output
from core.text import excerpt
from memory import facts, timeline
from memory.deletion_plan import DeletionPlan
from memory.items import store
from memory.items import timeline as item_timeline
from memory.models import Commitment, Completion, Decision, Event, Fact
from policy.caller import Caller

MAX_NAMED_ENTRIES = 100

_Row = Event | Fact | Decision | Commitment
_RowT = TypeVar("_RowT", Fact, Decision, Commitment)


class NamedEntry(Output):
    kind: Literal["event", "fact", "decision", "commitment"]
    id: str
    text: str


def name_erased(caller: Caller, plan: DeletionPlan) -> list[NamedEntry]:
    """Name the first facts, decisions, commitments and events that a plan erases.

    Events come last, since the person has chosen those, and may not expect the rest.
    """
    items = [item for item in plan.items if isinstance(item, Decision | Commitment)]
    return _name_rows(caller, [*plan.facts, *items, *plan.events])


def name_restored(db: TenantSession, caller: Caller, plan: DeletionPlan, now: datetime) -> list[NamedEntry]:
    """Name the first facts, decisions and commitments that only something which the plan erases has ended."""
    restored: list[_Row] = [*_find_restored_facts(db, plan, now), *_find_restored_decisions(db, plan)]
    restored += _find_reopened_commitments(db, plan)
    return _name_rows(caller, restored)


def _find_restored_facts(db: TenantSession, plan: DeletionPlan, now: datetime) -> list[Fact]:
    """Return the facts that do not hold now, and will without the plan's facts."""
    deleted_ids = plan.deleted_ids
    restored = []
    for member in {(fact.subject_key, fact.predicate_key): fact for fact in plan.facts}.values():
        remaining = _copy_remaining(db.exec(facts.select_timeline(member)), deleted_ids)
        ended = [fact for fact in remaining if not timeline.is_valid_at(fact, now)]
        timeline.recompute_validity(remaining)
        restored += [fact for fact in ended if timeline.is_valid_at(fact, now)]
    return restored


def _find_restored_decisions(db: TenantSession, plan: DeletionPlan) -> list[Decision]:
    """Return the replaced decisions that will be current without the plan's decisions."""
    deleted_ids = plan.deleted_ids
    restored = []
    for topic in {item.topic for item in plan.items if isinstance(item, Decision)}:
        remaining = _copy_remaining(db.exec(select(Decision).where(Decision.topic == topic)), deleted_ids)
        replaced = [decision for decision in remaining if decision.replaced_by and decision.choice != "replaced"]
        item_timeline.order_decisions(remaining)
        restored += [decision for decision in replaced if not (decision.replaced_by or decision.repeat_of)]
    return restored


def _find_reopened_commitments(db: TenantSession, plan: DeletionPlan) -> list[Commitment]:
    """Return the commitments that only the plan's items have replaced or closed."""
    deleted_ids = plan.deleted_ids
    topics = {item.topic for item in plan.items if isinstance(item, Commitment)}
    for batch in in_batches(item.id for item in plan.items if isinstance(item, Completion)):
        topics.update(db.exec(select(Commitment.topic).where(col(Commitment.closed_by).in_(batch))))
    reopened = []
    for topic in topics:
        remaining = _copy_remaining(db.exec(select(Commitment).where(Commitment.topic == topic)), deleted_ids)
        ended = [commitment for commitment in remaining if _has_ended(commitment)]
        for commitment in remaining:
            if commitment.closed_by in deleted_ids:
                commitment.closed_by = None
        item_timeline.order_commitments(remaining)
        reopened += [commitment for commitment in ended if not _has_ended(commitment)]
    return reopened


def _has_ended(commitment: Commitment) -> bool:
    """Return whether a commitment was closed, replaced, or ended by a review."""
    return bool(commitment.closed_by or commitment.replaced_by) or commitment.choice in ("done", "dismissed", "lapsed")


def _copy_remaining(rows: Iterable[_RowT], deleted_ids: set[str]) -> list[_RowT]:
    """Return unsaved copies of the rows that are not deleted."""
    return [type(row).model_validate(row.model_dump()) for row in rows if row.id not in deleted_ids]


def _name_rows(caller: Caller, rows: Sequence[_Row]) -> list[NamedEntry]:
    """Name the first of those rows that the caller may see."""
    visible_rows = (row for row in rows if caller.sees_private or not row.private)
    return [_name_row(row) for row in islice(visible_rows, MAX_NAMED_ENTRIES)]


def _name_row(row: _Row) -> NamedEntry:
    """Return a row's kind, its id and the start of its text."""
    if isinstance(row, Event):
        return NamedEntry(kind="event", id=row.id, text=excerpt(row.text))
    if isinstance(row, Fact):
        return NamedEntry(kind="fact", id=row.id, text=excerpt(facts.format_fact(row)))
    text = excerpt(store.format_item(row))
    return NamedEntry(kind="decision" if isinstance(row, Decision) else "commitment", id=row.id, text=text)
