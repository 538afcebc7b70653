"""Relates a new item to the stored ones: as a repeat, as a replacement, or as the report that closes a commitment.

A model's label counts first, and otherwise the words are compared. Either only puts items on one topic. Which of them
is current follows from when each was said.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import cast

from sqlmodel import col, or_, select

from core.database import TenantSession
from extraction import matching
from extraction.window import Window
from memory import identity, log, provenance
from memory.aliases import Identities
from memory.items import store
from memory.items.store import RECORDED, ItemT
from memory.items.timeline import get_order
from memory.models import Commitment, Completion, Decision, Item
from policy.caller import Caller

# An item is compared with this many items that were stated before it, and as many after it.
MAX_NEIGHBOURS = 300
_MAX_REMEMBERED = 3 * MAX_NEIGHBOURS
# Work that is promised again, or reported as done, after a longer time is other work.
_MAX_COMMITMENT_SPAN = timedelta(days=120)
_MAX_CORRECTION_DELAY = timedelta(days=30)
_MAX_CORRECTIONS_TRIED = 10


class Reconciler:
    """Relates the new items of one window to the stored items around that time, each kind of which is loaded once.

    Shared words that an agent recorded are not compared with private items. The agent could otherwise test a guess at
    a private decision, by recording it and watching its status.
    """

    def __init__(self, db: TenantSession, caller: Caller, window: Window) -> None:
        self._db = db
        self._caller = caller
        self._at = window.events[-1].at
        self._compares_private = window.private or not any(event.agent for event in window.events)
        self._neighbours: dict[type[Item], dict[str, Item]] = {}

    def remember(self, item: Item) -> None:
        """Include a newly stored item in later comparisons, in place of the earliest if there are too many."""
        neighbours = self._neighbours.get(type(item))
        if neighbours is None:
            return
        neighbours[item.id] = item
        if len(neighbours) > _MAX_REMEMBERED:
            del neighbours[next(iter(neighbours))]

    def list_neighbours(self, table: type[ItemT]) -> list[ItemT]:
        """Return the store's items of one kind that were stated nearest in time."""
        if table not in self._neighbours:
            items = sorted(load_neighbours(self._db, self._caller.person_id, table, self._at), key=get_order)
            self._neighbours[table] = {item.id: item for item in items if self._compares_private or not item.private}
        return cast(list[ItemT], list(self._neighbours[table].values()))

    def find_repeated(self, item: ItemT, label: str | None) -> ItemT | None:
        """Return the stored decision or commitment that a new one says again, preferring one of its own session.

        A shared item repeats a private one only if it repeats no shared one.
        """
        labelled = store.find_item(self._db, self._caller, type(item), label)
        if labelled is not None and labelled.id != item.id:
            return labelled
        same = [other for other in self._list_alike(item) if self._is_repeat(item, other)]
        same = [other for other in same if _may_know(item, other)] or same
        return min(same, key=lambda other: (other.session != item.session, _measure_gap(item, other)), default=None)

    def is_outdated(self, repeated: Item, item: Item) -> bool:
        """Return whether a stored item has been reported as done, or was replaced before a new item repeats it."""
        if isinstance(repeated, Commitment):
            return store.is_closed(self._db, repeated, sees_private=item.private)
        assert isinstance(repeated, Decision)
        for other in self.list_neighbours(Decision):
            is_rival = other.topic == repeated.topic and other.outcome != repeated.outcome
            if is_rival and _may_know(item, other) and get_order(repeated) < get_order(other) < get_order(item):
                return True
        return False

    def join_contradicted(self, decision: Decision, label: str | None, event_text: str) -> None:
        """Put a decision on one topic with every stored decision that settles its question otherwise."""
        labelled = store.find_item(self._db, self._caller, Decision, label)
        if labelled is not None:
            self.join_topic(decision, labelled)
            return
        all_alike = self._list_alike(decision)
        known = [other for other in all_alike if _may_know(decision, other)]
        hidden = [other for other in all_alike if not _may_know(decision, other)]
        for alike in (known, hidden):
            rivals = [other for other in alike if matching.contradicts(decision.text, other.text)]
            corrections = (self._find_corrected(decision, event_text, alike), self._find_correction(decision, alike))
            for rival in (*rivals, *filter(None, corrections)):
                self.join_topic(decision, rival)

    def join_topic(self, item: Decision | Commitment, other: Decision | Commitment) -> None:
        """Put an item on another's topic, together with whatever is on its own topic.

        A private item never joins two topics that both have shared items, as one of those would then replace another.
        """
        if item.topic == other.topic:
            return
        members = store.load_topic(self._db, item)
        has_shared_member = not all(member.private for member in (item, *members))
        if has_shared_member and (item.private or other.private):
            other_members = store.load_topic(self._db, other)
            if not all(member.private for member in other_members):
                return
        for member in members:
            member.topic = other.topic
        item.topic = other.topic

    def close_by(self, completion: Completion) -> None:
        """Close the commitments that a new completion reports as done."""
        named = self._find_named_commitments(completion.closes)
        if completion.extractor != RECORDED:
            named = [commitment for commitment in named if commitment.at <= completion.at]
        matched = named or [each for each in self.list_neighbours(Commitment) if self._reports(completion, each)]
        for commitment in matched:
            if not store.is_closed(self._db, commitment, sees_private=completion.private):
                commitment.closed_by = completion.id

    def close_if_reported(self, commitment: Commitment, event_ids: Sequence[str], label: str | None) -> None:
        """Close a new commitment if a stored completion reports it as done."""
        naming = select(Completion).where(
            Completion.store_id == commitment.store_id,
            col(Completion.closes).in_(event_ids),
            col(Completion.choice).is_(None),
        )
        completions = list(self._db.exec(naming)) if commitment.extractor == RECORDED else []
        completions += [each for each in self.list_neighbours(Completion) if self._reports(each, commitment)]
        labelled = store.find_item(self._db, self._caller, Completion, label)
        if labelled is not None and labelled.at > commitment.at and labelled.choice is None:
            completions.append(labelled)
        if completions and commitment.closed_by is None:
            commitment.closed_by = min(completions, key=lambda completion: (completion.private, completion.at)).id

    def _list_alike(self, item: ItemT) -> list[ItemT]:
        """Return the other neighbours of an item's kind that have a term in common with it."""
        terms = matching.subject_terms(item.text)
        neighbours = self.list_neighbours(type(item))
        return [
            each for each in neighbours if not terms.isdisjoint(matching.subject_terms(each.text)) and each is not item
        ]

    def _find_corrected(self, decision: Decision, event_text: str, alike: Sequence[Decision]) -> Decision | None:
        """Return the nearest earlier decision that a decision's event takes back."""
        if not matching.announces_correction(event_text):
            return None
        corrected = [other for other in alike if _may_correct(decision, other)]
        return max(corrected, key=get_order, default=None)

    def _find_correction(self, decision: Decision, alike: Sequence[Decision]) -> Decision | None:
        """Return the first later decision that takes a decision back, and has not taken back another instead."""
        first_by_topic = {other.topic: other for other in sorted(alike, key=get_order, reverse=True)}
        candidates = [other for other in first_by_topic.values() if _may_correct(other, decision)]
        candidates = sorted(candidates, key=get_order)[:_MAX_CORRECTIONS_TRIED]
        links_by_id = provenance.load_links(self._db, [other.id for other in candidates])
        events = log.load_events(self._db, [links[0].source_id for links in links_by_id.values()])
        for other in candidates:
            if matching.announces_correction(events[links_by_id[other.id][0].source_id].text):
                return other
        return None

    def _find_named_commitments(self, named_id: str | None) -> Sequence[Commitment]:
        """Return the commitment that has this id, or that was recorded as the event with this id."""
        if named_id is None:
            return []
        dependents = provenance.find_dependents(self._db, self._caller.person_id, [named_id])
        is_that_event = col(Commitment.id).in_(provenance.list_ids(dependents, "commitment"))
        is_named = or_(Commitment.id == named_id, is_that_event & (col(Commitment.extractor) == RECORDED))
        return self._db.exec(store.select_visible_items(self._caller, Commitment).where(is_named)).all()

    def _is_repeat(self, item: Item, other: Item) -> bool:
        """Return whether two items say the same and, if they are commitments, are one person's in one period."""
        if not matching.says_the_same(item.text, other.text):
            return False
        if isinstance(item, Commitment) and isinstance(other, Commitment):
            is_near = abs(item.at - other.at) <= _MAX_COMMITMENT_SPAN
            return is_near and self._is_same_person(item.owner_key, other.owner_key)
        return True

    def _reports(self, completion: Completion, commitment: Commitment) -> bool:
        """Return whether a completion's words report a commitment as done, after it was made."""
        if completion.choice == "dismissed" or completion.extractor == RECORDED:
            return False
        delay = completion.at - commitment.at
        if completion.position == commitment.position:
            # A ticked checkbox gives both, in the same words.
            return completion.text == commitment.text
        if get_order(completion) < get_order(commitment):
            return False
        if delay > _MAX_COMMITMENT_SPAN or not matching.reports_as_done(completion.text, commitment.text):
            return False
        if completion.owner_key is None or commitment.owner_key is None:
            return True
        return self._is_same_person(completion.owner_key, commitment.owner_key)

    def _is_same_person(self, first_key: str | None, second_key: str | None) -> bool:
        """Return whether two subject keys stand for one person, or are both missing."""
        if first_key is None or second_key is None or first_key == second_key:
            return first_key == second_key
        return self._identities.resolve(first_key) == self._identities.resolve(second_key)

    @cached_property
    def _identities(self) -> Identities:
        """What names stand for. An alias that is private, or is a page's, must not close a shared commitment."""
        return identity.load_memory_identities(self._db, self._caller.person_id)


def _may_know(item: Item, other: Item) -> bool:
    """Return whether everyone who may see an item may see another too."""
    return item.private or not other.private


def _measure_gap(item: Item, other: Item) -> tuple[timedelta, int]:
    """Return how far apart two items were said: in time, and then in events."""
    return abs(other.at - item.at), abs(other.position - item.position)


def _may_correct(decision: Decision, earlier: Decision) -> bool:
    """Return whether a decision is from a later event than another, soon after it, and on much the same subject."""
    if get_order(decision) < get_order(earlier) or decision.position == earlier.position:
        return False
    return decision.at - earlier.at <= _MAX_CORRECTION_DELAY and matching.shares_subject(decision.text, earlier.text)


def load_neighbours(db: TenantSession, store_id: str, table: type[ItemT], at: datetime) -> list[ItemT]:
    """Return a store's items of one kind that were stated last before a time, and first after it."""
    query = select(table).where(table.store_id == store_id).limit(MAX_NEIGHBOURS)
    before = db.exec(query.where(table.at <= at).order_by(col(table.at).desc()))
    after = db.exec(query.where(table.at > at).order_by(col(table.at)))
    return [*before, *after]
