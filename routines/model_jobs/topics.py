"""The job in which a model matches a consenting person's remarks to the catalogue, in place of the rules."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from sqlmodel import col, select
from sqlmodel.sql.expression import Select

from aggregation.ledger import Ledger
from aggregation.models import Consent, Topic
from core.database import TenantSession
from core.errors import Forbidden, TooLarge
from extraction.job_input import to_json
from llm.jobs import Assignment, JobType, Material, Outcome, Refusal, Submission, request_job
from llm.quotes import locate_quote
from memory.models import Event
from routines import remarks, schedules
from routines.models import Remark
from routines.sections import to_event_sources

MAX_REMARKS_PER_JOB = 40
MAX_REMARK_CHARS = 2000
MAX_ALIASES = 5
MAX_MATCHES = 3 * MAX_REMARKS_PER_JOB

_NAME = "topics"


class TopicMatch(BaseModel):
    """One topic that one remark raises."""

    remark: int = Field(description="The remark's number.")
    quote: str = Field(description="The words of the remark that raise it.", json_schema_extra={"maxLength": 200})
    kind: str
    topic: str = Field(description="The topic's name, copied from the catalogue.")


class TopicMatches(BaseModel):
    matches: list[TopicMatch] = Field(json_schema_extra={"maxItems": MAX_MATCHES})


def request_reading(db: TenantSession, person_id: str, now: datetime) -> bool:
    """Request the job if a remark waits for a model, and return whether one does."""
    if db.exec(_select_unread(db, person_id, now).limit(1)).first() is None:
        return False
    request_job(db, person_id, _NAME, person_id, private=False, due_at=now)
    return True


def _select_unread(db: TenantSession, person_id: str, now: datetime) -> Select[Remark, Event]:
    """Build the query for the remarks that no model has read and whose topics can still change, oldest first."""
    period = Ledger.read(db).matching_period(now)
    has_consented = select(Consent).where(Consent.person_id == person_id, col(Consent.signals)).exists()
    query = remarks.select_shared_remarks(person_id).where(Remark.period == period.name, ~col(Remark.read_by_model))
    return query.where(has_consented).order_by(col(Event.position))


def _prepare(assignment: Assignment) -> Material | None:
    """Return the catalogue and as many unread remarks as fit, or None if there are none."""
    call = assignment.call
    if call.caller.has_read_private:
        raise Forbidden("You have been given private content, which is never counted, so you may not match topics.")
    with call.read() as db:
        unread = db.exec(_select_unread(db, call.store.id, call.now).limit(MAX_REMARKS_PER_JOB)).all()
        catalogue: dict[str, dict[str, list[str]]] = {}
        for topic in db.exec(select(Topic).order_by(Topic.kind, Topic.topic)):
            catalogue.setdefault(topic.kind, {})[topic.topic] = topic.aliases[:MAX_ALIASES]
    if not unread or not catalogue:
        return None

    shown_remarks: list[dict[str, Any]] = []
    content = {"catalogue": catalogue, "remarks": shown_remarks}
    room = assignment.max_chars - len(to_json(content))
    event_ids = []
    for number, (_, event) in enumerate(unread, 1):
        shown = {"number": number, "to_agent": event.type == "prompt", "text": event.text[:MAX_REMARK_CHARS]}
        room -= len(to_json(shown)) + len(", ")
        if room < 0:
            break
        shown_remarks.append(shown)
        event_ids.append(event.id)
    if not event_ids:
        raise TooLarge("The catalogue and one remark do not fit in `max_characters`.")
    return Material(content, to_event_sources(event_ids))


def _check(assignment: Assignment, submission: Submission) -> Outcome:
    """Accept each match that names a topic of the catalogue and quotes its remark. Other remarks raise no topic."""
    matches = submission.result.get("matches")
    if not isinstance(matches, list):
        return Outcome(0, [Refusal(item="matches", reason="It must be a list, which may be empty.")])
    event_ids = [str(source.id) for source in submission.material.sources]
    topics_by_event: dict[str, list[list[str]]] = {event_id: [] for event_id in event_ids}
    accepted = 0
    refused = []
    for index, item in enumerate(matches[:MAX_MATCHES]):
        try:
            match = _verify(item, submission.material.content)
        except ValueError as error:
            refused.append(Refusal(item=f"matches.{index}", reason=str(error)))
            continue
        accepted += 1
        topics = topics_by_event[event_ids[match.remark - 1]]
        if [match.kind, match.topic] not in topics:
            topics.append([match.kind, match.topic])
    return Outcome(accepted, refused, partial(_store, assignment, topics_by_event))


def _verify(item: object, content: Mapping[str, Any]) -> TopicMatch:
    """Return one item of a result as a match, or raise ValueError with the reason for refusing it."""
    try:
        match = TopicMatch.model_validate(item)
    except ValidationError:
        raise ValueError("It needs a `remark`, a `quote`, a `kind` and a `topic`.") from None
    if not 1 <= match.remark <= len(content["remarks"]):
        raise ValueError("There is no such remark.")
    if match.topic not in content["catalogue"].get(match.kind, ()):
        raise ValueError("The catalogue has no such topic of this kind.")
    if locate_quote(content["remarks"][match.remark - 1]["text"], match.quote) is None:
        raise ValueError("The quote is not in its remark.")
    return match


def _store(assignment: Assignment, topics_by_event: Mapping[str, list[list[str]]], db: TenantSession) -> None:
    """Store a model's topics. After the last job the routine runs, which sets the signals and tells their owner."""
    call = assignment.call
    for remark in db.exec(select(Remark).where(col(Remark.event_id).in_(topics_by_event))).all():
        remark.topics = topics_by_event[remark.event_id]
        remark.read_by_model = True
    db.flush()
    if not request_reading(db, call.store.id, call.now):
        schedules.queue_extra_run(db, call.store.id, "trend-signals", call.now)


JOB_TYPE = JobType(_NAME, "analyze", TopicMatches, _prepare, _check)
