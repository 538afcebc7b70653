"""Writes passages. A store prepares them first, and then writes them in the transaction that changes the item."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlmodel import col, delete

from core.database import TenantSession, in_batches
from recall.models import Passage, Posting
from recall.terms import term_key, terms_of

Origin = Literal["event", "page"]


@dataclass(frozen=True)
class Prepared:
    passage: Passage
    counts: dict[int, int]


def prepare(
    store_id: str,
    origin: Origin,
    source: str,
    text: str,
    *,
    private: bool,
    context: str = "",
    title: str | None = None,
    at: datetime | None = None,
) -> Prepared:
    """`context` is searched with the text but not returned, such as a page's path or an event's speaker."""
    terms = terms_of(f"{context}\n{text}")
    passage = Passage(
        store_id=store_id,
        origin=origin,
        source=source,
        private=private,
        length=len(terms),
        title=title,
        at=at,
        text=text,
    )
    return Prepared(passage, {term_key(store_id, term): count for term, count in Counter(terms).items()})


def add(db: TenantSession, prepared: Sequence[Prepared]) -> None:
    db.add_all(each.passage for each in prepared)
    db.flush()
    postings = [
        {"term": term, "passage_id": each.passage.id, "count": count}
        for each in prepared
        for term, count in each.counts.items()
    ]
    db.insert_many(Posting, postings)


def remove(db: TenantSession, store_id: str, origin: Origin, sources: Collection[str]) -> None:
    of_origin = delete(Passage).where(col(Passage.store_id) == store_id, col(Passage.origin) == origin)
    for batch in in_batches(sources):
        db.exec(of_origin.where(col(Passage.source).in_(batch)))
