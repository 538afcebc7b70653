"""Makes a calendar's series count as one item: its next occurrence, or the occurrence that a query asks about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sqlmodel import and_, col, or_
from sqlmodel.sql.expression import SelectOfScalar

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
    """The domain event that asks the personal store to set `chosen_ids`: a query for one event of each series."""

    scope: ReadScope
    period: Period | None
    looks_back: bool
    chosen_ids: SelectOfScalar[str] | None = None


def has_calendar_entry(passages: Iterable[Passage]) -> bool:
    """Return whether any of the passages is an appointment's or a cancellation's."""
    return any(passage.origin == "event" and passage.type in (APPOINTMENT, CANCELLATION) for passage in passages)


def narrow_to_occurrences(call: Call, scope: ReadScope, query: str = "", period: Period | None = None) -> ReadScope:
    """Return the scope with one occurrence of each series, and without what was cancelled or replaced."""
    request = OccurrenceRequest(scope, period, looks_back=_LOOKS_BACK.search(query) is not None)
    call.runtime.publish(request)
    assert request.chosen_ids is not None, "the memory feature answers this event"
    return scope.where(or_(IS_OUTSIDE_CALENDAR, col(Passage.source).in_(request.chosen_ids)))
