"""The operation that records a conversation's recap."""

from collections import defaultdict

from pydantic import Field
from sqlmodel import col, or_

from core.database import TenantSession
from core.schemas import Input, Output
from memory import log
from memory.evidence import load_evidence
from memory.intake import Label, append_derived_event
from memory.items import store
from memory.items.status import derive_decision_status
from memory.models import Decision, Event
from memory.recaps import Recap, build_recap
from policy.call import Call
from policy.caller import Caller
from policy.operation import operation
from policy.resources import own_store

_MAX_TURNS = 2000


class BySession(Input):
    session: Label


class RecapResult(Output):
    id: str | None = Field(description="Null if the session has had no reply since its last recap.")


@operation("memory.recap", BySession, "memory.write", own_store, agents=True, writes=True)
def write_recap(call: Call, args: BySession) -> RecapResult:
    """Record a recap of a session's `prompt` and `reply` events since its last recap.

    The recap quotes the first prompt, the decisions and the last reply, and is private if any of those is.
    """
    # Reading a long session is slow, so the recap is built before the transaction, which only checks that it holds.
    with call.read() as db:
        recap = _draft_recap(db, call.caller, args.session)
    if recap is not None and not _is_up_to_date(call.transaction(), call.caller, recap):
        recap = _draft_recap(call.transaction(), call.caller, args.session)
    if recap is None:
        return RecapResult(id=None)
    return RecapResult(id=append_derived_event(call, _build_event_fields(recap)))


def _draft_recap(db: TenantSession, caller: Caller, session: str) -> Recap | None:
    """Build the recap of a session's turns since its last recap, with the decisions that were extracted from them."""
    query = store.select_visible_items(caller, Decision).where(Decision.session == session)
    decisions = db.exec(query.where(derive_decision_status(caller) == "current").order_by(col(Decision.position))).all()
    decisions_by_turn = defaultdict(list)
    for evidence in load_evidence(db, caller, [decision.id for decision in decisions]).values():
        decisions_by_turn[evidence[0].event].append(evidence[0].quote)
    return build_recap(_load_unrecapped_turns(db, caller, session), decisions_by_turn)


def _load_unrecapped_turns(db: TenantSession, caller: Caller, session: str) -> list[Event]:
    """Return the session's events since its last recap, oldest first, capped at the newest 2,000.

    A `recap` event that quotes nothing was written by an agent itself, and does not count as the last recap.
    """
    query = log.select_visible_events(caller).where(Event.session == session)
    turns = []
    for event in db.exec(query.order_by(col(Event.turn).desc()).limit(_MAX_TURNS)).all():
        if event.type == "recap" and log.get_quoted_ids(event):
            break
        turns.append(event)
    turns.reverse()
    return turns


def _is_up_to_date(db: TenantSession, caller: Caller, recap: Recap) -> bool:
    """Return whether the events that a recap draws on are still stored unchanged, and their session has no newer event.

    Otherwise the recap could repeat another recap, or bring back text that was forgotten, edited or made private.
    """
    last_turn = recap.last_turn
    expected = {turn.id: turn.model_dump() for turn in [*recap.quoted_turns, last_turn]}
    query = log.select_visible_events(caller).where(
        Event.session == last_turn.session, or_(col(Event.id).in_(expected), col(Event.turn) > last_turn.turn)
    )
    stored = {event.id: event.model_dump() for event in db.exec(query)}
    return stored == expected


def _build_event_fields(recap: Recap) -> dict[str, object]:
    """Return the fields of the event that stores a recap."""
    last_turn = recap.last_turn
    data = {"quotes": [turn.id for turn in recap.quoted_turns]}
    if last_turn.data and "project" in last_turn.data:
        data["project"] = last_turn.data["project"]
    return {
        "text": recap.text,
        "type": "recap",
        "data": data,
        "private": any(turn.private for turn in recap.quoted_turns),
        "at": last_turn.at,
        "source": last_turn.source,
        "session": last_turn.session,
    }
