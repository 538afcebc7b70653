"""The operations that report how far extraction has got, choose its model, and start it again."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field
from sqlalchemy import ColumnElement
from sqlalchemy.orm import Bundle
from sqlmodel import col, func, select

from core.database import TenantSession
from core.errors import NotFound
from core.schemas import Done, Input, NoInput, Output
from extraction import first_reading, leases, requested_jobs
from extraction.first_reading import is_prose
from extraction.operations.background import load_settings, resolve_model
from llm.gateway import ModelClient, ModelName, check_model_zone
from memory import log, unread
from memory.intake import Label
from memory.models import Event, UnreadEvent
from memory.unread import BUILT_IN_READER, MODEL_READER
from policy.call import Call
from policy.changes import ChangeInterrupted, write_in_steps
from policy.operation import operation
from policy.resources import own_store

_MAX_COUNTED_EVENTS = 1000
_AGENT_TURN_TYPES = ("prompt", "reply", "recap")
_RERUN = "rerun"
# A rerun may cover a whole memory, so it loads no text and builds no ORM objects.
_KIND_COLUMNS: Bundle[Event] = Bundle("event", *(getattr(Event, name) for name in ("id", "source", "type", "data")))


class ProgressRequest(Input):
    session: Label | None = Field(default=None, description="Only this meeting or conversation. The default is all.")


class Progress(Output):
    events: int = Field(description="How many events you have.")
    pending: int = Field(description="How many of them the server's own extractors have yet to read.")
    waiting: int = Field(description="How many no model has read. Your agent can read those, with model_jobs.claim.")
    failed: int = Field(description="How many of those the operator's model has given up on.")
    revise_jobs: int = Field(description="How many decisions and facts wait to be compared with your teams' pages.")
    other_jobs: int = Field(description="How many other jobs, such as summaries, wait. Both counts ignore `session`.")
    model: str = Field(description="Your setting: a name from models.list, or `default` or `none`.")
    endpoint: str | None = Field(description="The model that the setting resolves to now, if any.")
    failure: str | None = Field(description="Why that model has stopped, if it has.")
    retry_at: datetime | None = Field(description="When it is tried again after that failure.")


class Backlog(Output):
    events: int = Field(description="How many events only your agent will read, counted up to 1,000.")
    more: bool = Field(description="Whether the count stopped at its limit.")
    agent_turns: int = Field(description="How many of those events are turns or recaps of sessions with agents.")
    revise_jobs: int = Field(description="How many decisions and facts wait to be compared with your teams' pages.")
    other_jobs: int = Field(description="How many other jobs, such as summaries, only your agent will do.")
    server_is_reading: bool = Field(description="Whether extraction.status has `pending` events.")


class ModelChoice(Input):
    model: ModelName


class Requeued(Output):
    events: int


@operation("extraction.status", ProgressRequest, "memory.read", own_store, agents=True)
def get_progress(call: Call, args: ProgressRequest) -> Progress:
    """Report how many of your events have yet to be read for decisions, commitments and facts."""
    events = log.select_matching_events(call.caller, source=None, session=args.session, since=None, until=None)
    with call.read() as db:
        settings = load_settings(db, call.store.id)
        model = resolve_model(call, settings)
        has_failed = col(UnreadEvent.failures) >= leases.MAX_FAILURES
        is_pending = first_reading.IS_UNREAD
        if model is not None:
            is_pending |= ~has_failed if model.may_read_private else ~has_failed & ~col(UnreadEvent.private)
        counts = select(
            func.count().filter(is_pending),
            func.count().filter(leases.WAITS_FOR_MODEL),
            func.count().filter(has_failed),
        )
        pending, waiting, failed = db.exec(counts.where(*_match_unread(call, args.session))).one()
        event_count = db.exec(select(func.count()).select_from(events.subquery())).one()
        requests = requested_jobs.count_waiting(db, call, left_by=None)

    failure = settings.failure if model and pending else None
    return Progress(
        events=event_count,
        pending=pending,
        waiting=waiting,
        failed=failed,
        revise_jobs=requests.revise,
        other_jobs=requests.other,
        model=settings.model,
        endpoint=model.name if model else None,
        failure=failure,
        retry_at=settings.next_at if failure else None,
    )


@operation("model_jobs.count", NoInput, "memory.read", own_store, agents=True)
def count_backlog(call: Call, args: NoInput) -> Backlog:
    """Count the events and the jobs that you could claim, leaving out those that the operator's model will do."""
    with call.read() as db:
        settings = load_settings(db, call.store.id)
    model = resolve_model(call, settings)
    query = select(Event.type).where(
        UnreadEvent.event_id == Event.id, leases.WAITS_FOR_MODEL, *_match_unread(call, session=None)
    )
    unread_events = select(UnreadEvent.event_id).where(*_match_unread(call, session=None)).limit(1)
    pending_queries = [unread_events.where(UnreadEvent.reader == BUILT_IN_READER)]
    if model:
        has_failed = col(UnreadEvent.failures) >= leases.MAX_FAILURES
        is_left_to_agent = has_failed if model.may_read_private else has_failed | col(UnreadEvent.private)
        query = query.where(is_left_to_agent)
        pending_queries.append(unread_events.where(~is_left_to_agent))
    with call.read() as db:
        server_is_reading = any(db.exec(pending_query).first() for pending_query in pending_queries)
        types = db.exec(query.limit(_MAX_COUNTED_EVENTS)).all()
        requests = requested_jobs.count_waiting(db, call, left_by=model)
    return Backlog(
        events=len(types),
        more=len(types) == _MAX_COUNTED_EVENTS,
        agent_turns=sum(event_type in _AGENT_TURN_TYPES for event_type in types),
        revise_jobs=requests.revise,
        other_jobs=requests.other,
        server_is_reading=server_is_reading,
    )


@operation("extraction.update", ModelChoice, "routines.manage", own_store, writes=True)
def choose_model(call: Call, args: ModelChoice) -> Done:
    """Choose which of the operator's models reads your events, or `none`."""
    check_model_zone(call, ModelClient.resolve(call, args.model))
    db = call.transaction()
    settings = load_settings(db, call.store.id)
    settings.model = args.model
    settings.failure = None
    settings.next_at = call.now
    db.add(settings)
    return Done()


@operation("extraction.rerun", ProgressRequest, "routines.manage", own_store, writes=True)
def rerun_extraction(call: Call, args: ProgressRequest) -> Requeued:
    """Have a session's events, or all your events, read again. What you confirmed, edited or dismissed stays.

    What a model has read waits for a model again, and keeps that model's items until then.
    """
    db = call.transaction()
    with write_in_steps(call, db, call.store.id, _RERUN, completes_call=False) as change:
        with db.unlocked():
            unread_ids = db.exec(select(UnreadEvent.event_id).where(*_match_unread(call, args.session))).all()
            read_ids = _list_read_by_model(db, call, args.session)
        change.row.completes_call = True
        change.remember(unread_ids=list(unread_ids), read_ids=read_ids)
        _queue_again(db, unread_ids, read_ids, call.now)
    count = len(unread_ids) + len(read_ids)
    if args.session is not None and not count:
        raise NotFound("session")
    return Requeued(events=count)


def _match_unread(call: Call, session: str | None) -> list[ColumnElement[bool]]:
    """Return the conditions for the caller's visible queue entries, in one session if that is given."""
    conditions = [
        col(UnreadEvent.reader).in_((BUILT_IN_READER, MODEL_READER)),
        col(UnreadEvent.store_id) == call.store.id,
    ]
    if session is not None:
        conditions.append(col(UnreadEvent.session) == session)
    if not call.caller.sees_private:
        conditions.append(~col(UnreadEvent.private))
    return conditions


def finish_rerun(event: ChangeInterrupted) -> None:
    """Queue the events of an interrupted rerun. One that was cut off while it listed them has changed nothing."""
    change = event.change
    if change.row.kind == _RERUN and change.row.details:
        _queue_again(change.db, change.row.details["unread_ids"], change.row.details["read_ids"], change.call.now)


def _queue_again(db: TenantSession, unread_ids: Sequence[str], read_ids: Sequence[str], now: datetime) -> None:
    """Queue events from their start: for the built-in extractor, or for a model if one has read them."""
    for reader, event_ids in ((BUILT_IN_READER, unread_ids), (MODEL_READER, read_ids)):
        for batch in db.in_steps(event_ids):
            unread.queue_events_again(db, batch, now, reader)


def _list_read_by_model(db: TenantSession, call: Call, session: str | None) -> list[str]:
    """Return the ids of the caller's events that a model has read."""
    is_queued = select(UnreadEvent).where(UnreadEvent.event_id == Event.id).exists()
    events = log.select_matching_events(call.caller, source=None, session=session, since=None, until=None)
    rows = db.scalars(events.where(~is_queued).with_only_columns(_KIND_COLUMNS))
    return [event.id for event in rows if is_prose(event)]
