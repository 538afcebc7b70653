"""Cuts the events that wait for an extractor into windows.

A thread is the shared events of one session, or its private events. A person's notes, which have no session, count as
one thread of each kind.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Bundle
from sqlmodel import and_, col, select

from core.database import TenantSession, in_batches
from extraction.injected import blank_injected_text
from extraction.window import Window, WindowEvent
from memory.models import Event, UnreadEvent
from policy.caller import Caller

MAX_EARLIER_EVENT_CHARS = 1000

_MAX_WINDOW_EVENTS = 2000
# Notes need nothing from each other, so a smaller window costs nothing, and keeps its transaction short.
_MAX_WINDOW_NOTES = 200
_MAX_EARLIER_HEADINGS = 6
_EVENTS_PER_FETCH = 100
# A thread of up to this many windows is cut into windows of equal size, so that its last window is not a scrap.
_MAX_EVENED_WINDOWS = 4
_SLACK = 1.1


# Loading thousands of events as ORM objects would take longer than reading them.
_EVENT_COLUMNS: Bundle[Event] = Bundle(
    "event",
    *(getattr(Event, name) for name in ("id", "at", "position", "agent", "actor", "text", "source", "type", "data")),
)


class Thread(NamedTuple):
    """What the events of one thread have in common."""

    session: str | None
    private: bool

    @property
    def condition(self) -> ColumnElement[bool]:
        """The SQL condition that an unread event belongs to this thread."""
        return and_(col(UnreadEvent.session) == self.session, col(UnreadEvent.private) == self.private)


@dataclass(frozen=True)
class WindowSize:
    """How much a reader takes at once.

    Attributes:
        measure: Returns how many characters an event costs the reader, with whatever it adds to the text.
    """

    max_chars: int
    max_earlier_events: int
    max_earlier_chars: int
    measure: Callable[[WindowEvent], int] = lambda event: len(event.text)


def find_newest_thread(db: TenantSession, store_id: str, *conditions: ColumnElement[bool]) -> Thread | None:
    """Return the thread of the latest unread event that meets the conditions, since new material goes first."""
    query = select(UnreadEvent).where(UnreadEvent.store_id == store_id, *conditions)
    newest = db.exec(query.order_by(col(UnreadEvent.at).desc()).limit(1)).first()
    return Thread(newest.session, newest.private) if newest else None


def load_window(
    db: TenantSession, caller: Caller, thread: Thread, size: WindowSize, *conditions: ColumnElement[bool]
) -> Window:
    """Return a session's first unread events that meet the conditions, or the latest such notes, as many as fit."""
    query = select(_EVENT_COLUMNS, UnreadEvent.offset).where(
        UnreadEvent.store_id == caller.person_id, UnreadEvent.event_id == Event.id, thread.condition, *conditions
    )
    if thread.session is None:
        query = query.order_by(col(UnreadEvent.at).desc(), col(Event.position).desc()).limit(_MAX_WINDOW_NOTES)
    else:
        query = query.order_by(col(Event.at), col(Event.position)).limit(_MAX_WINDOW_EVENTS)

    candidates = []
    total_chars = 0
    with db.exec(query.execution_options(yield_per=_EVENTS_PER_FETCH)) as rows:
        for event, offset in rows:
            candidates.append(build_window_event(caller, event, offset))
            total_chars += size.measure(candidates[-1])
            if total_chars > _MAX_EVENED_WINDOWS * size.max_chars:
                break

    events = _take_fitting(candidates, size, total_chars)
    if thread.session is None:
        return Window(caller.name, None, events[::-1], private=thread.private)
    earlier = _load_earlier(db, caller, thread, events, size) if events else []
    return Window(caller.name, thread.session, events, earlier, thread.private)


def build_window_event(caller: Caller, event: Event, start: int = 0, end: int | None = None) -> WindowEvent:
    """Return an event, or the part of its text from `start` to `end`, as an extractor sees it."""
    return WindowEvent(
        id=event.id,
        at=event.at.astimezone(caller.time_zone),
        actor=event.actor,
        text=blank_injected_text(event.text)[start:end],
        source=event.source,
        type=event.type,
        data=event.data or {},
        offset=start,
        position=event.position,
        agent=event.agent,
    )


def is_unchanged(db: TenantSession, window: Window, reader: str) -> bool:
    """Return whether a window's events still wait for a reader, and all that it shows is still stored as it was."""
    shown_events = {event.id: event for event in (*window.earlier, *window.events)}
    earlier_ids = {event.id for event in window.earlier}
    query = select(Event.id, Event.text, Event.private, UnreadEvent.reader).outerjoin(UnreadEvent)
    unchanged_count = 0
    for batch in in_batches(shown_events):
        for event_id, text, private, next_reader in db.exec(query.where(col(Event.id).in_(batch))):
            shown = shown_events[event_id]
            has_same_text = text == shown.text or blank_injected_text(text).startswith(shown.text, shown.offset)
            if event_id in earlier_ids:
                is_in_place = window.private or not private
            else:
                is_in_place = private == window.private and next_reader == reader
            if has_same_text and is_in_place:
                unchanged_count += 1
    return unchanged_count == len(shown_events)


def _take_fitting(candidates: Sequence[WindowEvent], size: WindowSize, total_chars: int) -> list[WindowEvent]:
    """Return the first candidates that fill one window, or the start of the first candidate if that is too long."""
    window_count = max(1, math.ceil(total_chars / size.max_chars))
    even_share = min(size.max_chars, _SLACK * total_chars / window_count)
    events: list[WindowEvent] = []
    used_chars = 0
    for event in candidates:
        used_chars += size.measure(event)
        if events and used_chars > even_share:
            break
        if used_chars > size.max_chars:
            return [_cut_to_fit(event, size)]
        events.append(event)
    return events


def _cut_to_fit(event: WindowEvent, size: WindowSize) -> WindowEvent:
    """Return the start of an event that fits a window, cut after a line or a sentence if one ends late enough."""
    length = max(1, len(event.text) * size.max_chars // size.measure(event))
    for separator in ("\n", ". ", " "):
        position = event.text.rfind(separator, length // 2, length)
        if position != -1:
            return replace(event, text=event.text[: position + len(separator)])
    return replace(event, text=event.text[:length])


def _load_earlier(
    db: TenantSession, caller: Caller, thread: Thread, events: Sequence[WindowEvent], size: WindowSize
) -> list[WindowEvent]:
    """Return the session's events just before a window, in order. A shared window is never shown a private event.

    A meeting also gets its first event, which lists who took part, and its latest headings, which name the subject.
    """
    first_turn = select(Event.turn).where(Event.id == events[0].id).correlate(None).scalar_subquery()
    query = select(Event).where(
        Event.store_id == caller.person_id,
        Event.session == thread.session,
        col(Event.turn) < first_turn,
        Event.at <= events[0].at,
    )
    if not thread.private:
        query = query.where(~col(Event.private))

    latest_first = query.order_by(col(Event.turn).desc())
    candidates: list[Event] = []
    if events[0].source == "transcript":
        candidates += db.exec(latest_first.where(Event.type == "heading").limit(_MAX_EARLIER_HEADINGS))
        candidates += db.exec(query.where(Event.turn == 1))
    candidates += db.exec(latest_first.limit(size.max_earlier_events))

    window_ids = {event.id for event in events}
    earlier_by_turn: dict[int, WindowEvent] = {}
    used_chars = 0
    for event in candidates:
        if event.id in window_ids or event.turn in earlier_by_turn:
            continue
        window_event = build_window_event(caller, event, end=MAX_EARLIER_EVENT_CHARS)
        used_chars += size.measure(window_event)
        if used_chars > size.max_earlier_chars:
            break
        earlier_by_turn[event.turn or 0] = window_event
    return [earlier_by_turn[turn] for turn in sorted(earlier_by_turn)]
