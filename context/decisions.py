"""Finds stored decisions and the pages of a `decisions/` folder by topic, and what was said around each decision."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import aliased
from sqlmodel import and_, col, func, or_, select
from sqlmodel.sql.expression import SelectOfScalar

from core.database import TenantSession
from memory.items import store
from memory.items.status import derive_decision_status, is_original_decision
from memory.models import Decision, Event, Provenance
from memory.operations.decisions import DecisionEntry, build_decision_entries
from policy.call import Call
from policy.caller import Caller
from recall import keywords
from recall.known_names import KNOWN_NAMES
from recall.models import Mention, Passage
from recall.names import name_key
from recall.read_scope import ReadScope
from recall.search import search
from recall.terms import query_terms

_TURNS_BEFORE = 3
_TURNS_AFTER = 1
# So much of a quote's start is enough to find the passage that has it, among those of a long event.
_QUOTE_OPENING_CHARS = 12

_PAGE_MENTION = aliased(Mention)
_IS_DECISION_PAGE = and_(
    Passage.origin == "page",
    select(_PAGE_MENTION.key).where(_PAGE_MENTION.passage_id == Passage.id, _PAGE_MENTION.kind == "decision").exists(),
)


@dataclass(frozen=True)
class DiscussedDecision:
    """A passage that states decisions, and the turns just before and after it, where the reasons usually are.

    `entries` has the stored decisions that the passage states, of which a page has none.
    """

    passage: Passage
    entries: Sequence[DecisionEntry]
    discussion: Sequence[Passage]

    @property
    def is_replaced(self) -> bool:
        """Whether later decisions have replaced all that the passage states."""
        return bool(self.entries) and all(entry.status == "replaced" for entry in self.entries)


def list_own_decisions(db: TenantSession, caller: Caller, limit: int) -> list[DecisionEntry]:
    """Return the person's decisions, newest first, without those that were dismissed or only restate another."""
    query = _select_undismissed(caller).where(is_original_decision(caller))
    decisions = db.exec(
        query.order_by(col(Decision.at).desc(), col(Decision.position).desc(), col(Decision.id)).limit(limit)
    ).all()
    return build_decision_entries(db, caller, decisions)


def list_decided_names(db: TenantSession, caller: Caller, scope: ReadScope) -> Sequence[str]:
    """Return the technologies and vendors that the person's own decisions name."""
    query = select(func.min(Mention.name)).where(
        col(Mention.kind).in_(("technology", "vendor")),
        Mention.passage_id == Passage.id,
        or_(Passage.origin == "decision", _select_quoted_in_passage(caller).correlate(Passage).exists()),
        scope.condition,
    )
    return db.exec(query.group_by(Mention.key)).all()


def search_decisions(call: Call, scope: ReadScope, topic: str, limit: int) -> list[DiscussedDecision]:
    """Return the readable decisions about a topic, each with its discussion: the best first, and the replaced last.

    A decision that is replaced, or that has no word beyond its event's, is not indexed. It is found through that event.
    """
    quotes_decision = _select_quoted_in_passage(call.caller).correlate(Passage).exists()
    decision_scope = scope.where(or_(Passage.origin == "decision", quotes_decision, _IS_DECISION_PAGE))
    terms = query_terms(topic)
    # A search by meaning finds a product's rivals too, so a one-word name has to appear in the decision itself.
    if len(terms) == 1 and (name_key(topic) in KNOWN_NAMES or not topic.islower()):
        decision_scope = decision_scope.where(col(Passage.id).in_(keywords.select_passages_with_terms(scope, terms, 1)))
    # A decision can match twice: in its own words, and in its event's.
    passages = search(call, decision_scope, topic, 2 * limit).relevant

    matches = []
    seen_ids: set[str] = set()
    with call.read() as db:
        for passage in passages:
            entries = [entry for entry in _load_stated(db, call.caller, passage) if entry.id not in seen_ids]
            seen_ids.update(entry.id for entry in entries)
            if entries or passage.origin == "page":
                matches.append(DiscussedDecision(passage, entries, _load_discussion(db, scope, passage, entries)))
    return sorted(matches[:limit], key=lambda match: match.is_replaced)


def list_passages(decisions: Iterable[DiscussedDecision]) -> list[Passage]:
    """Return each decision's passage, followed by the passages of its discussion."""
    passages = []
    for decision in decisions:
        passages.append(decision.passage)
        passages.extend(decision.discussion)
    return passages


def _select_undismissed(caller: Caller) -> SelectOfScalar[Decision]:
    """Build a query for the current and the replaced decisions that the caller may see."""
    return store.select_visible_items(caller, Decision).where(derive_decision_status(caller) != "dismissed")


def _select_quoted_in_passage(caller: Caller) -> SelectOfScalar[Decision]:
    """Build a query for the decisions whose best quote starts in `Passage`, which the caller correlates or narrows."""
    quote = func.substr(
        Event.text, col(Provenance.quote_start) + 1, col(Provenance.quote_end) - col(Provenance.quote_start)
    )
    # The two databases share no function that finds a literal substring, but `replace` shows whether there is one.
    has_quote = func.replace(Passage.text, func.substr(quote, 1, _QUOTE_OPENING_CHARS), "") != Passage.text
    return _select_undismissed(caller).where(
        Passage.origin == "event",
        Provenance.store_id == Passage.store_id,
        Provenance.source_id == Passage.source,
        Provenance.derived_id == Decision.id,
        Provenance.rank == 0,
        Event.id == Provenance.source_id,
        has_quote,
    )


def _load_stated(db: TenantSession, caller: Caller, passage: Passage) -> list[DecisionEntry]:
    """Return the stored decisions that a passage states."""
    if passage.origin == "page":
        return []
    if passage.origin == "decision":
        query = _select_undismissed(caller).where(Decision.id == passage.source)
    else:
        query = _select_quoted_in_passage(caller).where(Passage.id == passage.id).order_by(col(Provenance.quote_start))
    return build_decision_entries(db, caller, db.exec(query).all())


def _load_discussion(
    db: TenantSession, scope: ReadScope, passage: Passage, entries: Sequence[DecisionEntry]
) -> Sequence[Passage]:
    """Return the first passage of each turn around a decision, in order, or nothing if it is not in a conversation."""
    slot = passage.slot
    if passage.origin == "decision" and entries[0].evidence:
        is_first_event = and_(Passage.origin == "event", Passage.source == entries[0].evidence[0].event)
        slot = db.exec(select(Passage.slot).where(Passage.store_id == passage.store_id, is_first_event)).first()
    if slot is None:
        return []
    is_nearby = col(Passage.slot).between(slot - _TURNS_BEFORE, slot + _TURNS_AFTER)
    query = select(Passage).where(is_nearby, Passage.slot != slot, Passage.part == 0, scope.unindexed_condition)
    return db.exec(query.order_by(col(Passage.slot))).all()
