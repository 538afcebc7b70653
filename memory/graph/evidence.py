"""Finds the words that state an edge."""

from collections.abc import Collection, Sequence
from datetime import datetime

from pydantic import Field
from sqlalchemy.orm import aliased
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from core.schemas import Output
from memory import facts
from memory.evidence import load_evidence
from memory.graph import items, meetings
from memory.graph.edges import Edge
from memory.graph.nodes import Node
from memory.graph.reader import GraphReader
from memory.log import SENTENCE_END
from recall.graph_totals import DISCUSSED, LINK_ROLES, OWNS, PROSE_ROLES
from recall.models import SLOTS_PER_CONVERSATION, EdgeTotal, Mention, Passage

_MAX_QUOTE_CHARS = 300
# The roles that the two ends of an edge have in a passage that states it, by the edge's type.
_ROLES_BY_TYPE = {
    DISCUSSED: ("speaker", ("stated", *PROSE_ROLES)),
    OWNS: ("owner", ("page",)),
    "links to": ("page", LINK_ROLES),
    "mentions": ("page", PROSE_ROLES),
}
_OTHER_MENTION = aliased(Mention)


class EdgeEvidence(Output):
    quote: str = Field(description="Words that stand in the event or the page, or else the fact itself.")
    event: str | None = Field(default=None, description="The event's id.")
    fact: str | None = Field(default=None, description="The fact's id.")
    vault: str | None = None
    path: str | None = Field(default=None, description="The page's path.")
    actor: str | None = None
    at: datetime | None = None


def find_evidence(graph: GraphReader, edge: Edge, limit: int) -> list[EdgeEvidence]:
    """Return quotes from up to `limit` of the latest readable items that state an edge."""
    source = graph.get_node(edge.source)
    target = graph.get_node(edge.target)
    decision_id = items.get_decision_id(edge.source) or items.get_decision_id(edge.target)
    if decision_id:
        return quote_sources(graph, decision_id)[:limit]
    found = _quote_facts(graph, source, target, edge.type, limit)
    if edge.type == meetings.MET:
        found += _quote_meetings(graph, source, target, limit)
    elif edge.type in _ROLES_BY_TYPE:
        found += _quote_passages(graph, source, target, edge.type, limit)
    return found[:limit]


def quote_sources(graph: GraphReader, derived_id: str, fact_id: str | None = None) -> list[EdgeEvidence]:
    """Return the quotes that an extracted decision or fact rests on."""
    quotes = load_evidence(graph.db, graph.caller, [derived_id])[derived_id]
    return [
        EdgeEvidence(quote=each.quote, event=each.event, fact=fact_id, actor=each.actor, at=each.at) for each in quotes
    ]


def _quote_facts(graph: GraphReader, source: Node, target: Node, predicate: str, limit: int) -> list[EdgeEvidence]:
    """Return the quotes of the facts that relate two nodes. A fact that was asserted is its own quote."""
    fact_ids = select(EdgeTotal.source).where(
        col(EdgeTotal.source_key).in_(source.spellings),
        col(EdgeTotal.target_key).in_(target.spellings),
        EdgeTotal.type == predicate,
        EdgeTotal.origin == "fact",
        col(EdgeTotal.source).not_in(graph.outdated_fact_ids),
        graph.scope.match_totals(EdgeTotal),
    )
    found = []
    for fact_id in graph.db.exec(fact_ids.limit(limit)).all():
        fact = facts.load_fact(graph.db, graph.caller, fact_id)
        asserted = EdgeEvidence(quote=facts.format_fact(fact), fact=fact.id, at=fact.valid_from)
        found += quote_sources(graph, fact.id, fact.id) or [asserted]
    return found


def _quote_passages(graph: GraphReader, source: Node, target: Node, type_: str, limit: int) -> list[EdgeEvidence]:
    """Return a quote from each of the last indexed events or pages in which two nodes have an edge type's roles."""
    source_role, target_roles = _ROLES_BY_TYPE[type_]
    ends = [(source, [source_role]), (target, [role for role in target_roles if role in target.counted_roles])]
    # The search walks through the mentions of the rarer end, newest first, and stops as soon as it has enough.
    (rare, rare_roles), (common, common_roles) = sorted(ends, key=lambda end: end[0].weight)
    has_other_end = select(_OTHER_MENTION.key).where(
        _OTHER_MENTION.passage_id == Mention.passage_id,
        col(_OTHER_MENTION.key).in_(common.spellings),
        col(_OTHER_MENTION.role).in_(common_roles),
    )
    passages: list[Passage] = []
    for store_id in _list_stating_stores(graph, source, target, type_):
        for key in rare.spellings:
            is_rare_end = (Mention.store_id == store_id, Mention.key == key, col(Mention.role).in_(rare_roles))
            query = _select_passages(graph).where(*is_rare_end, has_other_end.exists())
            passages += graph.db.exec(query.order_by(col(Mention.passage_id).desc()).limit(limit))
    passages.sort(key=lambda passage: -passage.id)
    return _quote_each_item(graph, passages, source if type_ == OWNS else target)


def _list_stating_stores(graph: GraphReader, source: Node, target: Node, type_: str) -> Collection[str]:
    """Return the ids of the stores in which an event or a page states an edge."""
    query = select(EdgeTotal.store_id).where(
        col(EdgeTotal.source_key).in_(source.spellings),
        col(EdgeTotal.target_key).in_(target.spellings),
        EdgeTotal.type == type_,
        EdgeTotal.origin != "fact",
        graph.scope.match_totals(EdgeTotal),
    )
    return set(graph.db.exec(query))


def _quote_meetings(graph: GraphReader, source: Node, target: Node, limit: int) -> list[EdgeEvidence]:
    """Return, for each of two people's latest meetings, a turn that the second of them speaks or is listed in."""
    # The event that holds a list of attendees as data may be only a heading, so any turn with the name is better.
    query = select(Passage).where(
        Mention.passage_id == Passage.id, col(Mention.key).in_(target.spellings), graph.scope.unindexed_condition
    )
    query = query.order_by(col(Mention.role) != "speaker", col(Mention.role) != "text", col(Passage.slot)).limit(1)
    found = []
    for meeting in graph.list_shared_meetings(source, target)[:limit]:
        first_slot = meeting * SLOTS_PER_CONVERSATION
        in_meeting = col(Passage.slot).between(first_slot, first_slot + SLOTS_PER_CONVERSATION - 1)
        found += _quote_each_item(graph, graph.db.exec(query.where(in_meeting)).all(), target)
    return found


def _select_passages(graph: GraphReader) -> SelectOfScalar[Passage]:
    """Build a query for the readable passages of events and pages, joined with their mentions."""
    readable_scope = graph.scope.where(col(Passage.origin).in_(("event", "page")))
    return select(Passage).where(Mention.passage_id == Passage.id, readable_scope.unindexed_condition)


def _quote_each_item(graph: GraphReader, passages: Sequence[Passage], named: Node) -> list[EdgeEvidence]:
    """Return one quote for each event or page among the passages."""
    found: dict[tuple[str, str], EdgeEvidence] = {}
    for passage in passages:
        found.setdefault((passage.store_id, passage.source), quote_passage(graph, passage, named))
    return list(found.values())


def quote_passage(graph: GraphReader, passage: Passage, named: Node) -> EdgeEvidence:
    """Return the words of an event's, a fact's or a page's passage that name a node."""
    is_page = passage.origin == "page"
    return EdgeEvidence(
        quote=choose_quote(passage.text, named),
        event=passage.source if passage.origin == "event" else None,
        fact=passage.source if passage.origin == "fact" else None,
        vault=graph.scope.vault_names[passage.store_id] if is_page else None,
        path=passage.source if is_page else None,
        actor=passage.actor,
        at=passage.at,
    )


def choose_quote(text: str, named: Node) -> str:
    """Return the words around a node's name in a text's first sentence that has it, or else the text's first words."""
    sentences = SENTENCE_END.split(text.strip())
    for sentence in sentences:
        position = items.locate_name(sentence, named)
        if position is not None:
            start = max(0, min(position - _MAX_QUOTE_CHARS // 2, len(sentence) - _MAX_QUOTE_CHARS))
            return sentence[start : start + _MAX_QUOTE_CHARS].strip()
    return sentences[0][:_MAX_QUOTE_CHARS]
