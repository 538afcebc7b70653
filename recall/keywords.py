"""BM25 over the passages that one caller may read.

The statistics come from those passages alone, so nobody else's writes can move a ranking.
"""

import math
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import ColumnElement
from sqlmodel import Float, and_, case, cast, col, func, or_, select

from core.database import TenantSession
from policy.caller import StoreAccess
from policy.resources import within_folders
from recall.models import Passage, Posting
from recall.terms import query_terms, term_key

_K1, _B = 1.2, 0.75


def search(
    db: TenantSession, stores: Sequence[StoreAccess], sees_private: bool, query: str, limit: int
) -> Sequence[Passage]:
    """The best passage of each of the best items."""
    terms = {term_key(store.id, term): term for term in query_terms(query) for store in stores}
    if not terms:
        return []
    readable = _readable(stores, sees_private)
    matching = (col(Posting.term).in_(terms), col(Posting.passage_id) == Passage.id, _unindexed(readable))
    found = db.exec(select(Posting.term, func.count()).where(*matching).group_by(col(Posting.term))).all()
    if not found:
        return []
    total, words = db.exec(select(func.count(), func.sum(Passage.length)).where(readable)).one()
    holders: Counter[str] = Counter()
    for key, count in found:
        holders[terms[key]] += count
    rarity = {term: math.log(1 + (max(0, total - count) + 0.5) / (count + 0.5)) for term, count in holders.items()}

    weight = case(*((col(Posting.term) == key, rarity[terms[key]]) for key, _ in found), else_=0.0)
    frequency = cast(Posting.count, Float)
    damping = _K1 * (1 - _B) + cast(Passage.length, Float) * (_K1 * _B * total / (words or 1))
    score = func.sum(weight * frequency / (frequency + damping))
    item = (col(Passage.store_id), col(Passage.origin), col(Passage.source))
    rank_in_item = func.row_number().over(partition_by=item, order_by=(score.desc(), col(Passage.id)))
    scored = (
        select(col(Passage.id), score.label("score"), rank_in_item.label("rank"))
        .where(*matching)
        .group_by(col(Passage.id))
        .subquery()
    )
    best = select(Passage).join(scored, scored.c.id == Passage.id).where(scored.c.rank == 1)
    return db.exec(best.order_by(scored.c.score.desc(), col(Passage.id).desc()).limit(limit)).all()


def _readable(stores: Sequence[StoreAccess], sees_private: bool) -> ColumnElement[bool]:
    limited = [
        and_(Passage.store_id == store.id, or_(Passage.origin != "page", within_folders(Passage.source, store.folders)))
        for store in stores
        if store.folders is not None
    ]
    in_stores = or_(col(Passage.store_id).in_([store.id for store in stores if store.folders is None]), *limited)
    return in_stores if sees_private else and_(in_stores, ~col(Passage.private))


def _unindexed(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """Hide a condition from the planner, so that it starts from the terms and not from every passage of a store."""
    return case((condition, 1), else_=0) == 1
