"""Stores facts, and keeps their timelines and their passages in step."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from operator import attrgetter

from sqlmodel import col, func, select
from sqlmodel.sql.expression import SelectOfScalar

from core.database import TenantSession
from core.errors import Conflict, NotFound
from memory import provenance, timeline
from memory.aliases import OWNER_KEY, Owner
from memory.fact_names import list_fact_mentions
from memory.models import Event, Fact
from memory.provenance import Link
from policy.caller import Caller
from recall import index
from recall.names import name_key
from recall.terms import fold_text

_TIMELINES_PER_BATCH = 10


@dataclass(frozen=True)
class Assertion:
    """The result of asserting a fact: the fact that was stored or confirmed, and the fact that it superseded."""

    fact: Fact
    superseded: Fact | None


def subject_key(subject: str, owner: Caller) -> str:
    """Return the key of a subject as it is written. The owner's account has the key "me", however it is named."""
    key = name_key(subject)
    return OWNER_KEY if Owner(owner.name, owner.email).is_account_name(key) else key


def predicate_key(predicate: str) -> str:
    """Return the normalized predicate by which facts are grouped, so that `Works_on` and `works on` are the same."""
    words = re.split(r"[\s_-]+", fold_text(predicate))
    return " ".join(words).strip()


def format_fact(fact: Fact) -> str:
    """Return a fact as the text that is indexed and shown, such as "Mia works on: Atlas"."""
    predicate = fact.predicate.replace("_", " ")
    return f"{fact.subject} {predicate}: {fact.value}"


def select_visible_facts(caller: Caller) -> SelectOfScalar[Fact]:
    """Build a query for the caller's facts, without the private facts unless the caller may see those."""
    query = select(Fact).where(Fact.store_id == caller.person_id)
    if caller.sees_private:
        return query
    return query.where(~col(Fact.private))


def load_undisputed_facts(db: TenantSession, caller: Caller) -> list[Fact]:
    """Return the caller's visible facts that dispute no other, each as it stands for the caller."""
    stored_facts = db.exec(select_visible_facts(caller))
    visible_facts = [timeline.to_view(fact, sees_private=caller.sees_private) for fact in stored_facts]
    return [fact for fact in visible_facts if fact.disputes is None]


def load_fact(db: TenantSession, caller: Caller, fact_id: str) -> Fact:
    """Return a fact that the caller may see, or raise NotFound."""
    fact = db.exec(select_visible_facts(caller).where(Fact.id == fact_id)).first()
    if fact is None:
        raise NotFound("fact")
    return fact


def select_timeline(fact: Fact) -> SelectOfScalar[Fact]:
    """Build a query for the stored facts that have `fact`'s subject and predicate, private or not."""
    return select(Fact).where(
        Fact.store_id == fact.store_id, Fact.predicate_key == fact.predicate_key, Fact.subject_key == fact.subject_key
    )


@contextmanager
def edit_timeline(db: TenantSession, fact: Fact) -> Iterator[Sequence[Fact]]:
    """Yield the stored facts that have `fact`'s subject and predicate, for the block to change, add to or delete.

    When the block ends, their validity is recomputed, and the facts that changed are indexed again.
    """
    query = select_timeline(fact)
    facts_before = db.exec(query).all()
    items_before = _build_index_items(facts_before)

    yield facts_before

    facts_after = db.exec(query).all()
    timeline.recompute_validity(facts_after)
    _reindex_changed(db, fact.store_id, items_before, _build_index_items(facts_after))


def move_facts(db: TenantSession, moved_facts: Sequence[Fact], subject_keys: Mapping[str, str]) -> None:
    """Give facts the subject key of their spelling key. A step may end between two predicates."""
    for batch in _split_into_steps(db, moved_facts, attrgetter("predicate_key")):
        with db.in_one_step():
            _move_batch(db, batch, subject_keys)


def _split_into_steps(db: TenantSession, facts: Sequence[Fact], key: Callable[[Fact], str]) -> Iterator[list[Fact]]:
    """Yield the facts in lists between which a step may end. Facts with the same key are in the same list."""
    facts_by_key = defaultdict(list)
    for fact in facts:
        facts_by_key[key(fact)].append(fact)
    for groups in db.in_steps(facts_by_key.values(), _TIMELINES_PER_BATCH):
        yield list(chain.from_iterable(groups))


def _move_batch(db: TenantSession, moved_facts: Sequence[Fact], subject_keys: Mapping[str, str]) -> None:
    """Change the subject keys of some facts, and recompute the timelines that they leave and join."""
    old_timelines = {(fact.subject_key, fact.predicate_key): select_timeline(fact) for fact in moved_facts}
    for fact in moved_facts:
        fact.subject_key = subject_keys[fact.spelling_key]
    new_timelines = {(fact.subject_key, fact.predicate_key): select_timeline(fact) for fact in moved_facts}
    for query in (old_timelines | new_timelines).values():
        timeline_facts = db.exec(query).all()
        items_before = _build_index_items(timeline_facts)
        timeline.recompute_validity(timeline_facts)
        _reindex_changed(db, moved_facts[0].store_id, items_before, _build_index_items(timeline_facts))


def assert_fact(
    db: TenantSession,
    new_fact: Fact,
    evidence: Sequence[Event],
    *,
    many: bool | None,
    sees_private: bool,
    make_private: bool = False,
    adds: bool = False,
) -> Assertion:
    """Store `new_fact`, or confirm the stored fact that has the same value, and attach the evidence.

    `join_subjects` must have set the new fact's `subject_key`.

    Args:
        many: Whether the predicate takes many values at once. None keeps what the store has.
        sees_private: Whether the caller may see, and so confirm, private facts.
        make_private: Whether to make a confirmed fact private. Private evidence alone does not make a stored fact
            private.
        adds: Whether this one value stands beside the others, even if the predicate takes one value.
    """
    if many is None:
        many = bool(takes_many_values(db, new_fact, sees_private=sees_private))
    else:
        set_cardinality(db, find_cardinality_change(db, new_fact, many, sees_private), many)
    new_fact.many = many or adds
    return add_or_confirm(db, new_fact, evidence, sees_private=sees_private, make_private=make_private)


def add_or_confirm(
    db: TenantSession, new_fact: Fact, evidence: Sequence[Event], *, sees_private: bool, make_private: bool = False
) -> Assertion:
    """Assert a fact with the `many` that it has, whatever the predicate's other facts have."""
    with edit_timeline(db, new_fact) as stored_facts:
        visible = [fact for fact in stored_facts if sees_private or not fact.private]
        valid = [fact for fact in visible if _holds(fact, new_fact.valid_from, sees_private)]
        fact = _find_fact_to_confirm(new_fact, valid, visible, sees_private)
        if fact is None:
            fact = new_fact
            _insert_fact(db, new_fact)
        elif fact.private == new_fact.private or (make_private and _may_override(new_fact, fact)):
            fact.private = new_fact.private
            fact.inherits_privacy = fact.inherits_privacy and new_fact.inherits_privacy
            _confirm_fact(fact, new_fact)
        if evidence:
            provenance.add_links(db, fact.store_id, "fact", fact.id, [Link("event", event.id) for event in evidence])

    for old_fact in valid:
        if old_fact is not fact and not _holds(old_fact, new_fact.valid_from, sees_private):
            return Assertion(fact, superseded=old_fact)
    return Assertion(fact, superseded=None)


def add_extracted_facts(db: TenantSession, linked_facts: Sequence[tuple[Fact, Sequence[Link]]]) -> None:
    """Store extracted facts with their links. A predicate that has been asserted keeps its number of values.

    Each statement is a row of its own, even of a value that is known, so that the timeline comes out the same in
    whatever order the statements arrive. `join_subjects` must follow, since a fact is stored under its own spelling.
    """
    for fact, _ in linked_facts:
        fact.subject_key = fact.spelling_key
        asserted_many = takes_many_values(db, fact, sees_private=fact.private)
        if asserted_many is not None:
            fact.many = asserted_many
    with edit_timelines(db, [fact for fact, _ in linked_facts]):
        for fact, links in linked_facts:
            _insert_fact(db, fact)
            provenance.replace_links(db, fact.store_id, "fact", fact.id, links)


def end_fact(db: TenantSession, fact: Fact, at: datetime) -> None:
    """End a fact at a time. An earlier end stays, and a fact that has yet to begin ends as it begins."""
    with edit_timeline(db, fact):
        fact.valid_until = max(fact.valid_from, min(at, fact.valid_until or at))


def delete_facts(db: TenantSession, stored_facts: Sequence[Fact]) -> None:
    """Delete facts, so that the values which they ended hold again. The caller deals with their provenance."""
    with edit_timelines(db, stored_facts):
        for fact in stored_facts:
            db.delete(fact)


@contextmanager
def edit_timelines(db: TenantSession, members: Iterable[Fact]) -> Iterator[None]:
    """Let the block change the timelines of all these facts, and recompute each timeline once when it ends."""
    one_fact_by_timeline = {(fact.subject_key, fact.predicate_key): fact for fact in members}
    with ExitStack() as stack:
        for fact in one_fact_by_timeline.values():
            stack.enter_context(edit_timeline(db, fact))
        yield


def takes_many_values(db: TenantSession, fact: Fact, *, sees_private: bool) -> bool | None:
    """Return whether a fact's predicate takes many values at once, or None if no visible fact has asserted it.

    Private and shared facts may differ in this, so the facts that are as private as this one count first.
    """
    query = select(Fact.many).where(Fact.store_id == fact.store_id, Fact.predicate_key == fact.predicate_key)
    # The first fact decides, since a later one may be an exception that was added beside another value.
    query = query.where(col(Fact.extractor).is_(None)).order_by(col(Fact.position)).limit(1)
    many = db.exec(query.where(Fact.private == fact.private)).first()
    if many is None and sees_private:
        return db.exec(query).first()
    return many


def check_same_cardinality(stored_many: bool | None, many: bool | None) -> None:
    """Raise Conflict if both values are known and differ."""
    if None not in (stored_many, many) and stored_many != many:
        cardinality = "many values" if stored_many else "one value"
        raise Conflict(f"many: this predicate takes {cardinality} in your memory. Change that with facts.set first.")


def reindex_facts(db: TenantSession, store_id: str) -> None:
    """Replace the passages of all of a store's facts."""
    index.clear_passages(db, store_id, "fact")
    index.add_passages(db, store_id, _prepare_all_passages(db, store_id))


def recompute_private_timelines(db: TenantSession, store_id: str) -> None:
    """Recompute each of a store's timelines that has a private fact."""
    private_facts = db.exec(select(Fact).where(Fact.store_id == store_id, col(Fact.private))).all()
    with edit_timelines(db, private_facts):
        pass


def replace_mentions(db: TenantSession, store_id: str) -> None:
    """Replace the mentions in the passages of all of a store's facts."""
    index.replace_mentions(db, store_id, _prepare_all_passages(db, store_id))


def _prepare_all_passages(db: TenantSession, store_id: str) -> list[index.PreparedPassage]:
    """Return the passages of all of a store's facts, in the order of recording."""
    with db.unlocked():
        stored_facts = db.exec(select(Fact).where(Fact.store_id == store_id).order_by(col(Fact.position)))
        return _prepare_passages(map(_build_index_item, stored_facts))


def _reindex_changed(
    db: TenantSession,
    store_id: str,
    items_before: dict[str, index.IndexItem | None],
    items_after: dict[str, index.IndexItem | None],
) -> None:
    """Index again each fact whose item has changed. Both mappings are by the fact's id."""
    stale_ids = []
    new_items = []
    for fact_id in items_before | items_after:
        if items_before.get(fact_id) == items_after.get(fact_id):
            continue
        if fact_id in items_before:
            stale_ids.append(fact_id)
        new_items.append(items_after.get(fact_id))
    index.remove_passages(db, store_id, "fact", stale_ids)
    index.add_passages(db, store_id, _prepare_passages(new_items))


def _holds(fact: Fact, at: datetime, sees_private: bool) -> bool:
    """Return whether a fact holds at a time, as far as a caller with or without private access can tell."""
    return timeline.is_valid_at(timeline.to_view(fact, sees_private=sees_private), at)


def _find_fact_to_confirm(
    new_fact: Fact, valid: Sequence[Fact], visible: Sequence[Fact], sees_private: bool
) -> Fact | None:
    """Return the stored fact that `new_fact` repeats, if there is one.

    An agent can also repeat a value that disputes a valid fact. Only a private assertion confirms a private fact.
    """
    candidates = list(valid)
    if not new_fact.locked:
        valid_ids = {fact.id for fact in valid}
        candidates += [
            fact for fact in visible if (fact.disputes if sees_private else fact.shared_disputes) in valid_ids
        ]
    for fact in candidates:
        if fact.private and not new_fact.private:
            continue
        if timeline.value_key(fact.value) == timeline.value_key(new_fact.value):
            return fact
    return None


def _insert_fact(db: TenantSession, fact: Fact) -> None:
    """Insert a fact at the store's next position."""
    last_position = db.exec(select(func.max(Fact.position)).where(Fact.store_id == fact.store_id)).one()
    fact.position = (last_position or 0) + 1
    db.add(fact)
    db.flush()


def _may_override(new_fact: Fact, stored_fact: Fact) -> bool:
    """Return whether `new_fact` may change `stored_fact`. An agent may not change what a human asserted."""
    return new_fact.locked or not stored_fact.locked


def _confirm_fact(fact: Fact, repetition: Fact) -> None:
    """Restore a fact's strength because it was asserted again, and take over the repetition's details if allowed.

    A human's repetition replaces the confidence and the end date. An agent's repetition can raise the confidence and
    set an end date, but cannot lower the confidence or remove the end date.
    """
    fact.confirmed_at = max(fact.confirmed_at, repetition.confirmed_at)
    fact.strength = 1
    if not _may_override(repetition, fact):
        return
    if repetition.locked:
        fact.confidence = repetition.confidence
        fact.valid_until = repetition.valid_until
    else:
        fact.confidence = max(fact.confidence, repetition.confidence)
        fact.valid_until = repetition.valid_until or fact.valid_until
    fact.locked = repetition.locked
    fact.unaided = fact.unaided or repetition.unaided
    fact.extractor = None
    fact.extractor_version = None
    fact.many = fact.many or repetition.many


def find_cardinality_change(db: TenantSession, new_fact: Fact, many: bool | None, sees_private: bool) -> Sequence[Fact]:
    """Return the stored facts whose predicate takes another number of values once `new_fact` is asserted with `many`.

    A private fact changes no shared fact, and a caller changes no fact that is hidden from them.
    """
    if many is None or takes_many_values(db, new_fact, sees_private=sees_private) in (None, many):
        return []
    query = select(Fact).where(Fact.store_id == new_fact.store_id, Fact.predicate_key == new_fact.predicate_key)
    if new_fact.private or not sees_private:
        query = query.where(Fact.private == new_fact.private)
    affected_facts = db.exec(query).all()
    if not new_fact.locked and any(fact.locked for fact in affected_facts):
        raise Conflict("many: your owner has used this predicate the other way, and only they can change that.")
    return affected_facts


def set_cardinality(db: TenantSession, stored_facts: Sequence[Fact], many: bool) -> None:
    """Set whether these facts' predicate takes many values. A step may end between two subjects."""
    for batch in _split_into_steps(db, stored_facts, attrgetter("subject_key")):
        with db.in_one_step(), edit_timelines(db, batch):
            for fact in batch:
                fact.many = many


def _build_index_items(facts: Iterable[Fact]) -> dict[str, index.IndexItem | None]:
    """Return the index item of each fact, by the fact's id."""
    return {fact.id: _build_index_item(fact) for fact in facts}


def _build_index_item(fact: Fact) -> index.IndexItem | None:
    """Describe a fact for the search index, or return None for a fact that disputes another for every caller."""
    if fact.disputes and fact.shared_disputes:
        return None
    return index.IndexItem(
        store_id=fact.store_id,
        origin="fact",
        source=fact.id,
        text=format_fact(fact),
        private=fact.private,
        at=fact.valid_from,
        until=fact.valid_from if fact.disputes else fact.ends_at,
        shared_until=fact.valid_from if fact.shared_disputes else fact.shared_ends_at,
        type=fact.predicate_key,
        names=list_fact_mentions(fact),
        has_prose=False,
    )


def _prepare_passages(items: Iterable[index.IndexItem | None]) -> list[index.PreparedPassage]:
    """Return the items' passages for the search index, skipping the facts that have no item."""
    passages = []
    for item in items:
        if item is not None:
            passages.extend(index.prepare_passages(item))
    return passages
