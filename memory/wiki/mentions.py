"""Finds what past events say of a node, and which of those events have been overtaken."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlmodel import col, or_

from core.database import in_batches
from core.text import excerpt
from memory import facts, provenance, timeline
from memory.graph.evidence import choose_quote
from memory.graph.items import locate_name
from memory.graph.nodes import Node
from memory.graph.reader import GraphReader
from memory.items import store
from memory.items.status import derive_decision_status
from memory.models import Decision, Event, Fact
from recall.models import Mention, Passage
from recall.series import IS_OUTSIDE_CALENDAR
from recall.terms import content_terms

_MAX_PASSAGES = 600
_MAX_QUOTES_PER_SESSION = 3
_MAX_QUOTE_CHARS = 300
_MAX_TITLE_CHARS = 80
# A shorter text, such as "Yes", says nothing by itself.
_MIN_TERMS = 2
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]{0,200})\]\([^\s()\[\]]{0,800}\)")
_COLUMNS = (Event.id, Event.at, Event.session, Event.actor, Event.private, Event.data, Passage.text, Mention.role)


@dataclass(frozen=True)
class EventMention:
    """An event that concerns a node.

    Attributes:
        quote: It is empty if the event only shows that a person was at a meeting.
        title: The title of the event's meeting, if the event itself has that.
    """

    event_id: str
    at: datetime
    session: str | None
    actor: str | None
    private: bool
    quote: str
    title: str | None


def list_mentions(graph: GraphReader, node: Node, *conditions: ColumnElement[bool]) -> list[EventMention]:
    """Return the latest past events that concern a node. An appointment is only a plan, and is left out."""
    query = select(*map(col, _COLUMNS)).where(
        col(Mention.passage_id) == Passage.id,
        col(Passage.source) == Event.id,
        graph.scope.match_mentions(node.spellings),
        col(Mention.role).in_(node.counted_roles),
        graph.scope.where(col(Passage.origin) == "event", col(Passage.at) <= graph.scope.now).unindexed_condition,
        IS_OUTSIDE_CALENDAR,
        or_(Mention.role != "speaker", Passage.length > _MIN_TERMS),
        *conditions,
    )
    query = query.order_by(col(Event.at).desc(), col(Event.position).desc(), col(Passage.part), col(Mention.key))
    mentions: dict[str, EventMention] = {}
    for row in graph.db.execute(query.limit(_MAX_PASSAGES)):
        mention = None if row.id in mentions else _read_mention(row, node)
        if mention:
            mentions[row.id] = mention
    return list(mentions.values())


def choose_highlights(mentions: Sequence[EventMention]) -> list[EventMention]:
    """Keep, in their order, each session's few fullest quotes, or else one sign that the person was there."""
    counts: Counter[str] = Counter()
    chosen_ids = set()
    for mention in sorted(mentions, key=lambda mention: -len(content_terms(mention.quote))):
        session = mention.session or mention.event_id
        if counts[session] < (_MAX_QUOTES_PER_SESSION if mention.quote else 1):
            counts[session] += 1
            chosen_ids.add(mention.event_id)
    return [mention for mention in mentions if mention.event_id in chosen_ids]


def find_replaced_events(graph: GraphReader, event_ids: Collection[str]) -> set[str]:
    """Return those of the events that state a decision or a fact which, for this reader, no longer holds."""
    dependents = provenance.find_dependents(graph.db, graph.caller.person_id, event_ids)
    replaced_ids = _find_ended_facts(graph, provenance.list_ids(dependents, "fact"))
    decisions = store.select_visible_items(graph.caller, Decision)
    for batch in in_batches(provenance.list_ids(dependents, "decision")):
        query = decisions.where(col(Decision.id).in_(batch), derive_decision_status(graph.caller) == "replaced")
        replaced_ids.update(decision.id for decision in graph.db.exec(query))
    replaced_events: set[str] = set()
    for dependent in dependents:
        if dependent.id in replaced_ids:
            replaced_events |= dependent.source_ids
    return replaced_events


def _find_ended_facts(graph: GraphReader, fact_ids: Collection[str]) -> set[str]:
    """Return those of the facts that have begun, and whose value is not a current one of their subject."""
    visible = facts.select_visible_facts(graph.caller)
    now = graph.scope.now
    ended_ids = set()
    for batch in in_batches(fact_ids):
        for fact in graph.fact_view.apply(graph.db.exec(visible.where(col(Fact.id).in_(batch))).all()):
            if fact.valid_from > now or timeline.is_valid_at(fact, now):
                continue
            query = visible.where(Fact.subject_key == fact.subject_key, Fact.predicate_key == fact.predicate_key)
            others = graph.fact_view.apply(graph.db.exec(query).all())
            current_values = {timeline.value_key(other.value) for other in others if timeline.is_valid_at(other, now)}
            if timeline.value_key(fact.value) not in current_values:
                ended_ids.add(fact.id)
    return ended_ids


def _read_mention(row: Any, node: Node) -> EventMention | None:
    """Return what one passage says of a node, or None if it says nothing, as when only an address has the name."""
    text = _MARKDOWN_LINK.sub(r"\1", row.text).replace("**", "")
    prose = " ".join(word for word in text.split() if not ("/" in word and "." in word))
    is_attendance = bool((row.data or {}).get("attendees")) or (row.role == "attendee" and row.session is not None)
    is_named = locate_name(prose, node) is not None
    terms = set(content_terms(prose))
    is_bare_name = is_named and terms.issubset(content_terms(" ".join(node.spellings.values())))
    if (is_attendance or (is_bare_name and row.session and not row.actor)) and node.kind == "person":
        quote = ""
    elif is_attendance or is_bare_name or len(terms) < _MIN_TERMS:
        return None
    elif row.role in ("speaker", "stated", "attendee") or (is_named and len(text) <= _MAX_QUOTE_CHARS):
        quote = excerpt(text, _MAX_QUOTE_CHARS)
    elif is_named:
        quote = excerpt(choose_quote(text, node), _MAX_QUOTE_CHARS)
    else:
        return None
    title = (row.data or {}).get("title")
    title = excerpt(title, _MAX_TITLE_CHARS) if isinstance(title, str) else None
    return EventMention(row.id, row.at, row.session, row.actor, row.private, quote, title)
