"""Makes a calendar's series count as one item: its next occurrence, or the occurrence that a query asks about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import BindParameter, String
from sqlmodel import and_, bindparam, col, or_

from policy.call import Call
from recall.models import Passage
from recall.ranking import Period
from recall.read_scope import ReadScope

CALENDAR_SOURCE = "calendar"
APPOINTMENT = "appointment"
CANCELLATION = "cancellation"

_LOOKS_BACK = re.compile(r"\b(?:last|latest|previous|was|were|did)\b", re.IGNORECASE)

# The condition that a passage is neither an appointment's nor that of a calendar's cancellation.
IS_OUTSIDE_CALENDAR = or_(
    col(Passage.origin) != "event",
    and_(
        col(Passage.type).is_distinct_from(APPOINTMENT),
        or_(col(Passage.type).is_distinct_from(CANCELLATION), col(Passage.channel).is_distinct_from(CALENDAR_SOURCE)),
    ),
)


@dataclass
class OccurrenceRequest:
    """The domain event that asks the personal store to set `chosen_ids`: one event's id for each series."""

    call: Call
    scope: ReadScope
    period: Period | None
    looks_back: bool
    chosen_ids: list[str] = field(default_factory=list)


def has_calendar_entry(passages: Iterable[Passage]) -> bool:
    """Return whether any of the passages is an appointment's or a cancellation's."""
    return any(passage.origin == "event" and passage.type in (APPOINTMENT, CANCELLATION) for passage in passages)


def narrow_to_occurrences(call: Call, scope: ReadScope, query: str, period: Period | None) -> ReadScope:
    """Return the scope with one occurrence of each series, and without what was cancelled or replaced."""
    request = OccurrenceRequest(call, scope, period, looks_back=_LOOKS_BACK.search(query) is not None)
    call.runtime.publish(request)
    # The ids are written into the statement, since a calendar can have more entries than a statement has parameters.
    chosen_ids: BindParameter[Any] = bindparam(None, request.chosen_ids, String, expanding=True, literal_execute=True)
    return scope.where(or_(IS_OUTSIDE_CALENDAR, col(Passage.source).in_(chosen_ids)))
