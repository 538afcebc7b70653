"""Recording, reading and forgetting events."""

import json
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from core import limits
from core.database import TenantSession
from core.errors import NotFound
from core.paging import Listing, Paged, page_of
from core.shapes import ById, Input, Moment, Output
from memory import log
from memory.models import Event
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.privacy import is_private
from policy.resources import own_store

_DEEPEST = 32


def _plain_json(data: dict[str, Any]) -> dict[str, Any]:
    json.dumps(data, allow_nan=False)
    level: list[Any] = [data]
    for _ in range(_DEEPEST):
        containers = [value for value in level if isinstance(value, dict | list)]
        level = [inner for value in containers for inner in (value.values() if isinstance(value, dict) else value)]
    if level:
        raise ValueError(f"must not be nested more than {_DEEPEST} levels deep")
    return data


Label = Annotated[str, Field(max_length=500)]


class NewEvent(Input):
    text: str = Field(min_length=1)
    at: Moment | None = Field(None, description="When it happened. The default is now.")
    source: Label | None = Field(None, description="Where it came from, such as `claude-code` or `transcript`.")
    type: Label | None = Field(None, description="What it is, such as `note` or `decision`.")
    actor: Label | None = Field(None, description="Who said or did it.")
    session: Label | None = Field(None, description="The conversation or meeting that it is part of.")
    key: Label | None = Field(None, min_length=1, description="A known key returns the first id and stores nothing.")
    private: bool = Field(False, description="`#private` or `#1on1` in the text also makes it private.")
    data: Annotated[dict[str, Any], AfterValidator(_plain_json)] | None = None


class Record(Input):
    events: list[NewEvent] = Field(max_length=limits.BATCH.most)


class Recorded(Output):
    ids: list[str]


class Filter(Paged):
    since: Moment | None = Field(None, description="Inclusive.")
    until: Moment | None = Field(None, description="Exclusive.")
    source: Label | None = None
    session: Label | None = None


class StoredEvent(Output):
    id: str
    text: str
    at: datetime
    recorded_at: datetime
    agent: str | None = Field(description="The name of the agent token that recorded it.")
    source: str | None
    type: str | None
    actor: str | None
    session: str | None
    key: str | None
    private: bool
    data: dict[str, Any] | None


class Forgotten(Output):
    events: list[str] = Field(description="The ids of the events that were erased, with their index entries.")


def _visible(caller: Caller) -> SelectOfScalar[Event]:
    own = select(Event).where(Event.store_id == caller.person_id)
    return own if caller.sees_private else own.where(~col(Event.private))


def _load(db: TenantSession, caller: Caller, event_id: str) -> Event:
    event = db.exec(_visible(caller).where(Event.id == event_id)).first()
    if event is None:
        raise NotFound("event")
    return event


def _own_event(db: TenantSession, caller: Caller, args: ById) -> Resource:
    return replace(own_store(db, caller, args), id=_load(db, caller, args.id).id)


@operation("memory.record", "memory.write", own_store, agents=True, writes=True)
def record(call: Call, args: Record) -> Recorded:
    """Remember things in your private memory, which all your agents share. A correction is a new event."""
    events = []
    for number, new in enumerate(args.events):
        data = json.dumps(new.data, ensure_ascii=False) if new.data else ""
        limits.EVENT.check(len((new.text + data).encode()), f"events.{number}")
        event = Event(
            **new.model_dump(exclude={"at", "private"}),
            store_id=call.store.id,
            position=0,
            at=new.at or call.now,
            recorded_at=call.now,
            agent=call.caller.agent,
            private=new.private or is_private(new.text),
        )
        events.append((event, log.prepare(event)))
    return Recorded(ids=log.append(call.transaction(), call.store.id, events))


@operation("memory.get", "memory.read", _own_event, agents=True)
def get(call: Call, args: ById) -> StoredEvent:
    """One event from your memory."""
    with call.read() as db:
        return StoredEvent.model_validate(_load(db, call.caller, args.id))


@operation("memory.list", "memory.read", own_store, agents=True)
def list_events(call: Call, args: Filter) -> Listing[StoredEvent]:
    """Your events in the order they happened."""
    query = _visible(call.caller).filter_by(**args.model_dump(include={"source", "session"}, exclude_none=True))
    if args.since:
        query = query.where(Event.at >= args.since)
    if args.until:
        query = query.where(Event.at < args.until)
    with call.read() as db:
        events, after = page_of(db, query, [Event.at, Event.position], args)
    return Listing(items=[StoredEvent.model_validate(event) for event in events], next=after)


@operation("memory.forget", "memory.forget", _own_event, writes=True)
def forget(call: Call, args: ById) -> Forgotten:
    """Erase one event. It leaves every answer at once, and recording its `key` again does not bring it back."""
    db = call.transaction()
    log.forget(db, _load(db, call.caller, args.id))
    return Forgotten(events=[args.id])
