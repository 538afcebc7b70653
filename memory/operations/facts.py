"""Operations that set, list, end and settle facts."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field
from sqlmodel import col, or_, select
from sqlmodel.sql.expression import SelectOfScalar

from core.database import TenantSession, in_batches
from core.errors import Conflict, Forbidden, Invalid, NotFound
from core.paging import Listing, PageRequest, fetch_page
from core.schemas import ById, Done, Input, Line, Output, Timestamp
from memory import fact_import, fact_subjects, facts, forgetting, identity, timeline
from memory.deletion_plan import plan_deletion
from memory.evidence import Evidence, load_evidence
from memory.fact_import import CheckedFact
from memory.fact_subjects import FactView
from memory.intake import Label
from memory.keys import KeyBatch, make_fact_key
from memory.models import Event, Fact, Provenance
from memory.operations.events import RecordResult
from memory.redaction import redact_strings
from memory.revocations import describe_forgetting
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.privacy import is_private
from policy.resources import own_store
from recall import dates
from recall.names import name_key
from tenancy.lifecycle.legal_holds import check_not_held

# `during` takes only these phrases. Search reads "on Friday" as last Friday, which is the wrong guess for a plan.
_UNAMBIGUOUS_PERIOD = re.compile(r"today|tonight|tomorrow|yesterday|(?:this|next|last) \w+")


def _validate_not_blank(text: str) -> str:
    """Return the text without surrounding whitespace, and refuse a text that has nothing else."""
    if not text.strip():
        raise ValueError("must not be blank")
    return text.strip()


FactValue = Annotated[str, Field(max_length=2000), AfterValidator(_validate_not_blank)]


class NewFact(Input):
    subject: Line
    predicate: Line = Field(description="Such as `desk` or `works on`. Reuse the predicates that facts.list shows.")
    value: FactValue
    evidence: list[Line] = Field(
        default_factory=list, max_length=100, description="The ids of the events that support the fact."
    )
    confidence: float = Field(default=1, ge=0, le=1)
    valid_from: Timestamp | None = Field(default=None, description="The default is now.")
    valid_until: Timestamp | None = None
    during: Line | None = Field(
        default=None, description='Instead of `valid_from` and `valid_until`: "today", "this week", "next month".'
    )
    many: bool | None = Field(
        default=None, description="Whether this predicate takes many values at once. The choice is remembered."
    )
    private: bool = Field(default=False, description="Private evidence also makes the fact private.")


class StatedFact(NewFact):
    existing: Literal["replace", "keep"] | None = Field(
        default=None,
        description="What happens to this subject's current values, whatever `many` says of the predicate in general.",
    )


class KeyedFact(NewFact):
    key: Label = Field(min_length=1)


class FactBatch(Input):
    facts: list[KeyedFact] = Field(max_length=100)


class SetFactResult(Output):
    id: str
    supersedes: str | None
    disputed: bool = Field(description="Your owner asserted another value, so this fact waits for them to settle it.")


class FactFilter(PageRequest):
    subject: Line | None = Field(default=None, description="A name in any of its spellings, or `me`.")
    predicate: Line | None = None
    as_of: Timestamp | None = Field(default=None, description="List what held at this time. The default is now.")
    history: bool = Field(default=False, description="List every value, whenever it held.")
    disputed: bool = Field(default=False, description="List only agents' disagreements that wait for the owner.")


class DisputeSettlement(ById):
    accept: bool = Field(description="True makes the agent's value yours. False deletes it.")


class FactEntry(Output):
    id: str
    subject: str
    predicate: str
    value: str
    evidence: list[str]
    quotes: list[Evidence] = Field(description="The words that an extracted fact rests on.")
    extractor: str | None = Field(description="What extracted the fact. Null if it was asserted.")
    extractor_version: str | None
    confidence: float
    valid_from: datetime
    valid_until: datetime | None = Field(description="When the fact expires, or when another value took over.")
    many: bool
    private: bool
    agent: str | None
    locked: bool = Field(description="A human asserted the fact, so no agent can change it.")
    disputes: str | None = Field(description="The id of the locked fact that this fact disagrees with.")
    strength: float = Field(description="Falls from 1 toward 0 while the fact goes unused. Consolidation sets it.")
    recorded_at: datetime


class _RedactedTriple(NamedTuple):
    """The words of a new fact, with secrets removed."""

    subject: str
    predicate: str
    value: str


def own_fact(db: TenantSession, caller: Caller, args: ById) -> Resource:
    """Load the resource for a call on one of the caller's facts, or raise NotFound if the fact is hidden."""
    store = own_store(db, caller, args)
    fact = facts.load_fact(db, caller, args.id)
    return replace(store, id=fact.id)


@operation("facts.set", StatedFact, "memory.write", own_store, agents=True, writes=True)
def set_fact(call: Call, args: StatedFact) -> SetFactResult:
    """Record what is true of a subject.

    A new value supersedes the old value, which stays answerable `as_of` a time. The same value again confirms the fact.
    What your owner asserted is never overwritten: they see the disagreement.
    """
    return assert_new_fact(call, args)


def assert_new_fact(call: Call, args: StatedFact) -> SetFactResult:
    """Redact a fact, and store it in the call's transaction, which must not be open yet."""
    [triple] = _redact_facts(call, [args])
    new_fact = _build_fact(call, args, triple, _load_evidence_privacy(call, [args]))
    fact_subjects.join_subjects(call.transaction(), call.store.id, [new_fact])
    checked = _describe_checked(call, args, new_fact, args.many)
    if args.existing is None:
        assertion = fact_import.set_fact(call, checked)
    else:
        assertion = fact_import.store_fact(call, checked, adds=args.existing == "keep")
    if args.existing == "replace":
        assertion = _end_other_values(call, assertion, new_fact.valid_from)
    call.audit_entry.resource = assertion.fact.id
    return SetFactResult(
        id=assertion.fact.id,
        supersedes=assertion.superseded.id if assertion.superseded else None,
        disputed=timeline.to_view(assertion.fact, sees_private=call.caller.sees_private).disputes is not None,
    )


@operation("facts.import", FactBatch, "memory.write", own_store, agents=True, writes=True)
def import_facts(call: Call, args: FactBatch) -> RecordResult:
    """Set facts in order, as facts.set does, all or none.

    A fact with a known `key` changes nothing, even if it has since been superseded or forgotten. An import never
    changes whether a predicate takes many values.
    """
    triples = _redact_facts(call, args.facts)
    db = call.transaction()
    keys = [make_fact_key(new_fact.key) for new_fact in args.facts]
    key_batch = KeyBatch(db, call.store.id, [keys])
    numbers_by_new_key: dict[str, int] = {}
    for number, key in enumerate(keys):
        if key_batch.find_id([key]) is None:
            numbers_by_new_key.setdefault(key, number)

    new_facts = [args.facts[number] for number in numbers_by_new_key.values()]
    checked_facts = _check_import(call, new_facts, [triples[number] for number in numbers_by_new_key.values()])
    fact_import.import_facts(call, key_batch, dict(zip(numbers_by_new_key, checked_facts, strict=True)))
    return RecordResult(ids=[str(key_batch.find_id([key])) for key in keys], stored=len(new_facts))


@operation("facts.list", FactFilter, "memory.read", own_store, agents=True)
def list_facts(call: Call, args: FactFilter) -> Listing[FactEntry]:
    """List the facts that hold now, or that held `as_of` a time, by subject.

    Look here for the current value of something, and for the predicates in use before you set a fact.
    """
    order = [Fact.subject_key, Fact.predicate_key, Fact.valid_from, Fact.position]
    with call.read() as db:
        identities = identity.load_identities(db, call.caller)
        view = fact_subjects.load_view(db, call.store.id, identities, sees_private=call.caller.sees_private)
        query = _select_matching_facts(call, args, view)
        if args.subject:
            spelling_keys = view.spelling_keys.get(identities.resolve(name_key(args.subject)), set())
            query = query.where(col(Fact.spelling_key).in_(spelling_keys))
        page, next_cursor = fetch_page(db, query, order, args)
        return Listing(items=build_fact_entries(db, call.caller, view.apply(page)), next=next_cursor)


@operation("facts.get", ById, "memory.read", own_fact, agents=True)
def get_fact(call: Call, args: ById) -> FactEntry:
    """Get one fact, whether or not it still holds."""
    with call.read() as db:
        fact = facts.load_fact(db, call.caller, args.id)
        view = fact_subjects.load_view(
            db, call.store.id, identity.load_identities(db, call.caller), sees_private=call.caller.sees_private
        )
        [entry] = build_fact_entries(db, call.caller, view.apply([fact]))
    return entry


@operation("facts.end", ById, "memory.write", own_fact, agents=True, writes=True)
def end_fact(call: Call, args: ById) -> Done:
    """Say that a fact has stopped being true, without a new value. It stays answerable `as_of` an earlier time."""
    db = call.transaction()
    fact = facts.load_fact(db, call.caller, args.id)
    if fact.locked and call.caller.kind == "agent":
        raise Forbidden("Your owner asserted this, so only they can end it. Set another value to tell them why.")
    facts.end_fact(db, fact, call.now)
    return Done()


@operation("facts.settle", DisputeSettlement, "facts.settle", own_fact, writes=True, deletes=True)
def settle_fact(call: Call, args: DisputeSettlement) -> Done:
    """Accept or reject an agent's fact that disagrees with a fact of yours."""
    db = call.transaction()
    fact = facts.load_fact(db, call.caller, args.id)
    view = fact_subjects.load_view(
        db, call.store.id, identity.load_identities(db, call.caller), sees_private=call.caller.sees_private
    )
    if view.apply([fact])[0].disputes is None:
        raise Conflict("This fact disputes nothing. List the ones that do with facts.list and `disputed`.")
    if not args.accept:
        check_not_held(db, call.caller.person_id)
        plan = plan_deletion(db, call.store.id, [fact])
        with forgetting.begin_forgetting(call) as change:
            forgetting.carry_out_in_steps(change, plan, describe_forgetting(db, plan))
        return Done()
    with facts.edit_timeline(db, fact):
        fact.locked = True
        fact.confirmed_at = call.now
    return Done()


def load_current_fact(call: Call, db: TenantSession, fact_id: str) -> Fact:
    """Return a fact that holds now for the caller, or raise NotFound or Conflict."""
    identities = identity.load_identities(db, call.caller)
    view = fact_subjects.load_view(db, call.store.id, identities, sees_private=call.caller.sees_private)
    [fact] = view.apply([facts.load_fact(db, call.caller, fact_id)])
    if not timeline.is_valid_at(fact, call.now):
        raise Conflict("This fact does not hold now, so nothing was saved. Correct the current value instead.")
    return fact


def _redact_facts(call: Call, new_facts: Sequence[NewFact]) -> list[_RedactedTriple]:
    """Return each fact's subject, predicate and value with secrets removed.

    A value is screened as a field that is named for its predicate, since only the predicate may mark it as a secret.
    """
    documents: list[Any] = [[fact.subject, fact.predicate, {fact.predicate: fact.value}] for fact in new_facts]
    triples = []
    for subject, predicate, field in redact_strings(call.runtime.screener, documents):
        triples.append(_RedactedTriple(subject, predicate, field[predicate]))
    return triples


def _check_import(call: Call, new_facts: Sequence[NewFact], triples: Sequence[_RedactedTriple]) -> list[CheckedFact]:
    """Refuse an import if any of its facts would be refused, and return the facts ready to store."""
    db = call.transaction()
    privacy_by_event = _load_evidence_privacy(call, new_facts)
    rows = [_build_fact(call, args, triple, privacy_by_event) for args, triple in zip(new_facts, triples, strict=True)]
    fact_subjects.join_subjects(db, call.store.id, rows)
    many_by_predicate: dict[tuple[str, bool], bool] = {}
    checked_facts = []
    for args, row in zip(new_facts, rows, strict=True):
        predicate = (row.predicate_key, row.private)
        if predicate not in many_by_predicate:
            stored_many = facts.takes_many_values(db, row, sees_private=call.caller.sees_private)
            if stored_many is None and args.many is None:
                stored_many = many_by_predicate.get((row.predicate_key, not row.private))
            many_by_predicate[predicate] = row.many if stored_many is None else stored_many
        many = many_by_predicate[predicate]
        facts.check_same_cardinality(many, args.many)
        checked_facts.append(_describe_checked(call, args, row, many))
    return checked_facts


def _build_fact(call: Call, args: NewFact, triple: _RedactedTriple, privacy_by_event: Mapping[str, bool]) -> Fact:
    """Return the unsaved fact that the caller asserts, with the words of `triple` and the rest of `args`."""
    caller = call.caller
    valid_from, valid_until = _resolve_validity(call, args)
    is_marked = _is_marked_private(args, triple.subject)
    cites_private_event = any(privacy_by_event[event_id] for event_id in args.evidence)
    return Fact(
        store_id=call.store.id,
        subject=triple.subject,
        spelling_key=facts.subject_key(triple.subject, caller),
        predicate=triple.predicate,
        predicate_key=facts.predicate_key(triple.predicate),
        value=triple.value,
        many=bool(args.many),
        confidence=args.confidence,
        private=is_marked or cites_private_event or caller.has_read_private,
        # An agent that has read a private event may have drawn on others that it does not cite.
        inherits_privacy=cites_private_event and not is_marked and caller.kind == "human",
        agent=caller.agent_name,
        locked=caller.kind == "human",
        unaided=not args.evidence,
        valid_from=valid_from,
        valid_until=valid_until,
        recorded_at=call.now,
        confirmed_at=call.now,
    )


def _end_other_values(call: Call, assertion: facts.Assertion, at: datetime) -> facts.Assertion:
    """End the other values that hold beside an asserted fact, except those that the caller may not see or change."""
    db = call.transaction()
    superseded = assertion.superseded
    if timeline.to_view(assertion.fact, sees_private=call.caller.sees_private).disputes:
        return assertion
    for fact in db.exec(facts.select_timeline(assertion.fact)).all():
        is_protected = (fact.private and not call.caller.sees_private) or (fact.locked and call.caller.kind == "agent")
        holds = timeline.is_valid_at(timeline.to_view(fact, sees_private=call.caller.sees_private), at)
        if holds and fact is not assertion.fact and not is_protected:
            facts.end_fact(db, fact, at)
            superseded = superseded or fact
    return facts.Assertion(assertion.fact, superseded)


def _describe_checked(call: Call, args: NewFact, new_fact: Fact, many: bool | None) -> CheckedFact:
    """Return a built fact with all else that is needed to store it."""
    return CheckedFact(
        columns=new_fact.model_dump(),
        evidence=args.evidence,
        many=many,
        sees_private=call.caller.sees_private,
        make_private=_is_marked_private(args, new_fact.subject),
    )


def _is_marked_private(args: NewFact, subject: str) -> bool:
    """Return whether a new fact is private by its flag or by a tag in its words."""
    return args.private or is_private(f"{subject} {args.predicate} {args.value}")


def _load_evidence_privacy(call: Call, new_facts: Sequence[NewFact]) -> dict[str, bool]:
    """Return whether each event that new facts cite is private, by its id, or raise NotFound if one is hidden."""
    event_ids: set[str] = set()
    for new_fact in new_facts:
        event_ids.update(new_fact.evidence)
    query = select(Event.id, Event.private, Event.store_id)
    privacy_by_event = {}
    for batch in in_batches(event_ids):
        for event_id, private, store_id in call.transaction().exec(query.where(col(Event.id).in_(batch))):
            if store_id == call.store.id and (call.caller.sees_private or not private):
                privacy_by_event[event_id] = private
    if len(privacy_by_event) < len(event_ids):
        raise NotFound("event")
    return privacy_by_event


def _resolve_validity(call: Call, args: NewFact) -> tuple[datetime, datetime | None]:
    """Return the start and the end of a new fact's validity, from its explicit times or from its `during` phrase."""
    start = args.valid_from or call.now
    end = args.valid_until
    if args.during:
        time_zone = call.caller.time_zone
        days = dates.find_date_range(args.during, call.now.astimezone(time_zone).date())
        if days is None or not _UNAMBIGUOUS_PERIOD.fullmatch(args.during.lower()) or args.valid_from or end:
            raise Invalid(
                'during: must be "today", "tomorrow" or a phrase such as "this week" or "next Friday". For any other '
                "period, give valid_from and valid_until instead."
            )
        start, end = dates.days_to_span(days, time_zone)
        if start <= call.now < end:
            start = call.now
    if end and end <= start:
        raise Invalid("valid_until: must be after valid_from, which is now unless you give it.")
    return start, end


def _select_matching_facts(call: Call, args: FactFilter, view: FactView) -> SelectOfScalar[Fact]:
    """Build the query for the caller's visible facts that pass the filters of facts.list, other than `subject`."""
    query = facts.select_visible_facts(call.caller)
    if args.predicate:
        query = query.where(Fact.predicate_key == facts.predicate_key(args.predicate))

    at = args.as_of or call.now
    ends_at = view.derive("ends_at")
    disputes = view.derive("disputes")
    has_not_ended = or_(ends_at.is_(None), ends_at > at)
    if args.disputed:
        # A disagreement waits for the owner only while neither of its two facts has ended.
        unended_ids = select(Fact.id).where(has_not_ended, Fact.store_id == call.store.id).correlate(None)
        return query.where(disputes.in_(unended_ids), has_not_ended)

    query = query.where(disputes.is_(None))
    if args.history:
        is_restatement = col(Fact.extractor).is_not(None) & ends_at.is_not_distinct_from(Fact.valid_from)
        return query.where(~is_restatement)
    return query.where(col(Fact.valid_from) <= at, has_not_ended)


def build_fact_entries(db: TenantSession, caller: Caller, stored_facts: Sequence[Fact]) -> list[FactEntry]:
    """Return the facts as the API shows them, each with the evidence that the caller may see."""
    fact_ids = [fact.id for fact in stored_facts]
    query = select(Provenance.derived_id, Event.id).where(
        col(Provenance.derived_id).in_(fact_ids), Provenance.source_id == Event.id
    )
    if not caller.sees_private:
        query = query.where(~col(Event.private))
    evidence_by_fact: dict[str, list[str]] = defaultdict(list)
    for fact_id, event_id in db.exec(query.order_by(col(Event.position))):
        if event_id not in evidence_by_fact[fact_id][-1:]:
            evidence_by_fact[fact_id].append(event_id)
    quotes_by_fact = load_evidence(db, caller, fact_ids)

    entries = []
    for fact in stored_facts:
        columns = fact.model_dump(exclude={"valid_until"})
        entries.append(
            FactEntry(
                **columns, valid_until=fact.ends_at, evidence=evidence_by_fact[fact.id], quotes=quotes_by_fact[fact.id]
            )
        )
    return entries
