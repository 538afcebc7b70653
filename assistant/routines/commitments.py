"""The commitments that are open, as the log has them."""

from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from assistant.agent import Agent, detail
from assistant.digest import Cited, of_events

_LOOKED_BACK, _UNDATED, _GIVEN_UP = 366, timedelta(days=14), timedelta(days=30)


def due_of(event: Any) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(str(detail(event, "due"))[:10])
    return None


def still_open(agent: Agent) -> list[Any]:
    """The soonest first. One without a day lapses after two weeks, and one with a day a month after that day."""
    promised = agent.events(_LOOKED_BACK, ahead=timedelta(1), type="commitment")
    closed = {str(detail(event, "closes")) for event in agent.events(_LOOKED_BACK, type="done")} if promised else set()
    current = (
        event
        for event in promised
        if (due >= agent.today - _GIVEN_UP if (due := due_of(event)) else event.at >= agent.now - _UNDATED)
    )
    return sorted((event for event in current if event.id not in closed), key=lambda event: due_of(event) or date.max)


def line_of(event: Any) -> Cited:
    who = f"{event.actor}: " if event.actor and not event.text.startswith(event.actor) else ""
    due = due_of(event)
    return of_events(f"{who}{event.text}{f' (due {due:%A}, {due})' if due else ''}", event.id)
