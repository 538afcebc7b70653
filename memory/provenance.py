"""The one relation from anything derived, such as a decision, a brief or a task, to its sources.

Whoever stores a derived thing links it to its sources in the same transaction, and unlinks it when deleting it. The
domain events here then tell that feature when a source is gone or has become private.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Bundle
from sqlmodel import col, delete, func, select

from core.database import TenantSession, in_batches
from core.ids import new_id
from memory.models import Event, Provenance
from policy.call import Call
from tenancy.models import Store

# The kind of the links that stay after an extracted item is forgotten, so that it is not extracted again.
TOMBSTONE = "tombstone"
# The kinds of what other features derive.
BRIEF = "brief"
DRAFT = "draft"
GUIDANCE = "guidance"
SUMMARY = "summary"
TASK = "task"
# The kinds of the sources that a vault's purge can take back.
PAGE_HISTORY = "page_history"
PROPOSAL = "proposal"

_PART_SEPARATOR = ":"
# Forgetting itself follows the links of events and facts, so what rests on one needs no link beyond it.
_ROOT_KINDS = ("event", "fact")
_HASH_BYTES = 8


class Link(NamedTuple):
    """A source of a derived thing, with the quoted span if the source is an event that is quoted."""

    source_kind: str
    source_id: str
    quote_start: int | None = None
    quote_end: int | None = None
    quote_hash: str | None = None

    @classmethod
    def to_quote(cls, event_id: str, start: int, quote: str) -> Self:
        """Return the link to words that stand in an event's text from the offset `start`."""
        return cls("event", event_id, start, start + len(quote), hash_quote(quote))

    @property
    def is_quote(self) -> bool:
        """Whether the link quotes its source."""
        return self.quote_hash is not None

    def read_quote(self, event_text: str) -> str | None:
        """Return the quoted words from the source's text, or None if the link quotes nothing that still stands."""
        quote = event_text[self.quote_start : self.quote_end]
        return quote if self.is_quote and hash_quote(quote) == self.quote_hash else None

    def overlaps(self, other: "Link") -> bool:
        """Return whether both links quote some of the same characters."""
        if self.source_id != other.source_id or not self.is_quote or not other.is_quote:
            return False
        return (self.quote_start or 0) < (other.quote_end or 0) and (other.quote_start or 0) < (self.quote_end or 0)


# Links are only ever loaded as values, so a session holds no rows that their deletion would have to update.
LINK_COLUMNS: Bundle[Link] = Bundle("link", *(getattr(Provenance, name) for name in Link._fields))
_UNSYNCHRONIZED = {"synchronize_session": False}


@dataclass(frozen=True)
class Dependent:
    """A derived thing, and those of its sources that a change concerns."""

    kind: str
    id: str
    source_ids: frozenset[str]

    @property
    def whole_id(self) -> str:
        """The id of the thing that this is a part of, or else its own id."""
        return self.id.partition(_PART_SEPARATOR)[0]


@dataclass(frozen=True)
class SourcesLost:
    """The domain event for sources that were forgotten, deleted, edited or rewritten.

    It is published in the call's transaction. Each feature erases or rewrites the dependents of its own kinds, and
    removes the links that no longer hold. `reworded_ids` names the sources that still exist, with other words.
    `is_external` says that an outside service made the change, which the owner has had no preview of.
    """

    call: Call
    dependents: Sequence[Dependent]
    reworded_ids: Collection[str]
    deleted_events: Sequence[Event]
    is_external: bool


@dataclass(frozen=True)
class SourcesMadePrivate:
    """The domain event for sources that have become private. Each feature hides the dependents of its own kinds."""

    call: Call
    dependents: Sequence[Dependent]
    source_ids: Collection[str]


@dataclass(frozen=True)
class SourcesShared:
    """The domain event for private sources that are now shared. Each feature shares what only they kept private."""

    call: Call
    dependents: Sequence[Dependent]


@dataclass(frozen=True)
class SourceWithdrawn:
    """The domain event for an item or a fact that a later reading does not find, though its events stay.

    The dependents have been linked to those events in its place.
    """

    db: TenantSession
    dependents: Sequence[Dependent]


@dataclass(frozen=True)
class SourceCorrected:
    """The domain event for decisions that are dismissed, reworded or replaced, though their events stay."""

    db: TenantSession
    dependents: Sequence[Dependent]


def make_part_id(whole_id: str, part_name: str) -> str:
    """Return the id for the links of one part of a derived thing, such as a line of a brief."""
    return f"{whole_id}{_PART_SEPARATOR}{part_name}"


def hash_quote(quote: str) -> str:
    """Return the hash by which a link recognizes its quoted words."""
    return hashlib.blake2b(quote.encode(), digest_size=_HASH_BYTES).hexdigest()


def add_links(db: TenantSession, store_id: str, kind: str, derived_id: str, links: Iterable[Link]) -> None:
    """Link a derived thing to more sources, after those that it has. A link that it has already is skipped."""
    stored_links = set(load_links(db, [derived_id])[derived_id])
    new_links = [link for link in links if link not in stored_links]
    last_rank = db.exec(select(func.max(Provenance.rank)).where(Provenance.derived_id == derived_id)).one()
    _insert_links(db, store_id, kind, derived_id, new_links, first_rank=0 if last_rank is None else last_rank + 1)


def replace_links(db: TenantSession, store_id: str, kind: str, derived_id: str, links: Iterable[Link]) -> None:
    """Make these the only sources of a derived thing, in this order."""
    remove_links(db, [derived_id])
    _insert_links(db, store_id, kind, derived_id, links)


def remove_links(db: TenantSession, derived_ids: Collection[str]) -> None:
    """Delete the links from these derived things to their sources."""
    for batch in in_batches(derived_ids):
        db.exec(delete(Provenance).where(col(Provenance.derived_id).in_(batch)), execution_options=_UNSYNCHRONIZED)


def leave_tombstones(db: TenantSession, store_id: str, derived_ids: Collection[str]) -> None:
    """Unlink these things, and leave a tombstone on each of their quotes."""
    links = list(chain.from_iterable(load_links(db, derived_ids).values()))
    remove_links(db, derived_ids)
    for link in links:
        if link.is_quote:
            add_tombstone(db, store_id, link)


def add_tombstone(db: TenantSession, store_id: str, link: Link) -> str:
    """Mark quoted words that nothing may be extracted from, and return the mark's id."""
    tombstone_id = new_id()
    replace_links(db, store_id, TOMBSTONE, tombstone_id, [link])
    return tombstone_id


def unlink_withdrawn(db: TenantSession, store_id: str, derived_id: str) -> list[Dependent]:
    """Unlink a thing that is deleted though its sources stay, and link its dependents, which are returned, to those."""
    sources = [Link(link.source_kind, link.source_id) for link in load_links(db, [derived_id])[derived_id]]
    dependents = find_dependents(db, store_id, [derived_id])
    for dependent in dependents:
        links = load_links(db, [dependent.id])[dependent.id]
        other_links = [link for link in links if link.source_id != derived_id]
        replace_links(db, store_id, dependent.kind, dependent.id, [*other_links, *sources])
    remove_links(db, [derived_id])
    return dependents


def trace_origins(db: TenantSession, links: Iterable[Link]) -> dict[str, list[Link]]:
    """Return, by id, all that the source of each link derives from, down to events and facts, without quotes.

    What copies words from a derived thing links to these too, since that thing may later change, or cease to exist.
    """
    derived_ids = {link.source_id for link in links if link.source_kind not in _ROOT_KINDS}
    if not derived_ids:
        return {}
    links_by_id = load_links(db, derived_ids)
    indirect_origins = trace_origins(db, chain.from_iterable(links_by_id.values()))
    origins_by_id: dict[str, list[Link]] = {derived_id: [] for derived_id in derived_ids}
    for derived_id, own_links in links_by_id.items():
        for link in own_links:
            origins_by_id[derived_id].append(Link(link.source_kind, link.source_id))
            origins_by_id[derived_id].extend(indirect_origins.get(link.source_id, ()))
    return origins_by_id


def load_links(db: TenantSession, derived_ids: Collection[str]) -> defaultdict[str, list[Link]]:
    """Return the links of each of these derived things, the best first."""
    links_by_id = defaultdict(list)
    for batch in in_batches(derived_ids):
        query = select(Provenance.derived_id, LINK_COLUMNS).where(col(Provenance.derived_id).in_(batch))
        for derived_id, columns in db.exec(query.order_by(col(Provenance.rank))):
            links_by_id[derived_id].append(Link(*columns))
    return links_by_id


def find_dependents(db: TenantSession, store_id: str, source_ids: Collection[str]) -> list[Dependent]:
    """Return what derives directly from any of these sources."""
    return _find_dependents(db, col(Provenance.store_id) == store_id, source_ids)


def find_dependents_in_all_stores(db: TenantSession, source_ids: Collection[str]) -> list[Dependent]:
    """Return what derives directly from any of these sources, whoever in the organization it belongs to."""
    # Naming the stores lets the database use its index.
    return _find_dependents(db, col(Provenance.store_id).in_(select(Store.id)), source_ids)


def _find_dependents(db: TenantSession, in_stores: ColumnElement[bool], source_ids: Collection[str]) -> list[Dependent]:
    """Return what derives directly from any of these sources, in the stores that meet a condition."""
    source_ids_by_dependent = defaultdict(set)
    query = select(Provenance.derived_kind, Provenance.derived_id, Provenance.source_id).where(in_stores)
    for batch in in_batches(source_ids):
        for kind, derived_id, source_id in db.exec(query.where(col(Provenance.source_id).in_(batch))):
            source_ids_by_dependent[kind, derived_id].add(source_id)
    return [Dependent(kind, id_, frozenset(ids)) for (kind, id_), ids in source_ids_by_dependent.items()]


def list_ids(dependents: Iterable[Dependent], kind: str) -> list[str]:
    """Return the ids of the dependents of one kind."""
    return [dependent.id for dependent in dependents if dependent.kind == kind]


def collect_whole_ids(dependents: Iterable[Dependent], kind: str) -> set[str]:
    """Return the ids of the things of one kind that are among the dependents, or that have a part among them."""
    return {dependent.whole_id for dependent in dependents if dependent.kind == kind}


def _insert_links(
    db: TenantSession, store_id: str, kind: str, derived_id: str, links: Iterable[Link], first_rank: int = 0
) -> None:
    """Insert a derived thing's distinct links in order, from a rank that it has not used yet."""
    columns = ("derived_id", "rank", "store_id", "derived_kind", *Link._fields)
    rows = [(derived_id, rank, store_id, kind, *link) for rank, link in enumerate(dict.fromkeys(links), first_rank)]
    db.insert_tuples(Provenance, columns, rows)
