"""Keeps the stored graph's counts in step with the mentions, in the transaction that adds or deletes their passages."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, bindparam, delete, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import class_mapper
from sqlmodel import col

from core.database import ROWS_PER_STATEMENT, TenantSession, in_batches
from recall.models import (
    MEETING_SOURCE,
    SLOTS_PER_CONVERSATION,
    ConversationName,
    EdgeTotal,
    Mention,
    NameTotal,
    Passage,
)
from recall.names import STATING_ROLES, EntityMention, keep_strongest

PARTICIPANT_ROLES = ("speaker", "attendee")
DISCUSSED = "discussed"
OWNS = "owns"

# Extracted items repeat the words of events, so their passages are not counted.
_COUNTED_ORIGINS = ("event", "fact", "page")
LINK_ROLES = ("link", "file")
PROSE_ROLES = (*LINK_ROLES, "known", "text", "opening")
_MAX_MENTIONS_COUNTED_UNDER_LOCK = 4000
_TOTAL_TABLES = (NameTotal, EdgeTotal, ConversationName)

_CountedTable = type[NameTotal | EdgeTotal | ConversationName]


class _Item(NamedTuple):
    """The columns that all the passages of one event, fact or page share."""

    origin: str
    source: str
    private: bool
    channel: str | None
    type: str | None
    slot: int | None
    at: datetime | None
    until: datetime | None
    shared_until: datetime | None


class _Readers(NamedTuple):
    """The columns of a `GraphTotal` that say who may read it, and when it holds."""

    private: bool
    origin: str
    source: str
    channel: str | None = None
    at: datetime | None = None
    until: datetime | None = None
    shared_until: datetime | None = None


class _Edge(NamedTuple):
    """The columns of an `EdgeTotal` that say what it counts."""

    source_key: str
    target_key: str
    type: str
    target_role: str


class _Occurrence(NamedTuple):
    """The columns that tell one `ConversationName` of a store from the others."""

    conversation: int
    key: str
    role: str
    private: bool
    is_meeting: bool


_get_item_columns = itemgetter(*_Item._fields)
_STORED_MENTIONS = select(
    *(getattr(Passage, name) for name in _Item._fields), *(getattr(Mention, name) for name in EntityMention._fields)
).where(
    col(Mention.passage_id) == Passage.id,
    col(Passage.org_id) == bindparam("tenant"),
    col(Passage.store_id) == bindparam("store"),
)


class TotalChanges:
    """What some items add to the totals, or take from them. All the passages of an item must be noted together."""

    def __init__(self) -> None:
        self._mentions_by_item: dict[_Item, list[EntityMention]] = defaultdict(list)

    def note(self, columns: Mapping[str, Any], mentions: Sequence[EntityMention]) -> None:
        """Note the mentions of one passage, given the passage's columns."""
        if mentions and columns["origin"] in _COUNTED_ORIGINS:
            self._mentions_by_item[_Item(*_get_item_columns(columns))].extend(mentions)

    def write(self, db: TenantSession, store_id: str, *, sign: int) -> None:
        """Add the noted items to a store's totals if `sign` is 1, or subtract them if it is -1."""
        mention_count = sum(map(len, self._mentions_by_item.values()))
        with db.unlocked(when=mention_count > _MAX_MENTIONS_COUNTED_UNDER_LOCK):
            rows_by_table = self._count()
        for table, rows in rows_by_table.items():
            for batch in db.in_steps(rows, ROWS_PER_STATEMENT):
                _add_counts(db, store_id, table, batch, sign)

    def _count(self) -> dict[_CountedTable, list[dict[str, Any]]]:
        """Return the rows that count the noted items, by table."""
        names: Counter[tuple[_Readers, EntityMention]] = Counter()
        edges: Counter[tuple[_Readers, _Edge]] = Counter()
        times: dict[_Occurrence, list[datetime | None]] = defaultdict(list)
        for item, all_mentions in self._mentions_by_item.items():
            mentions = keep_strongest(all_mentions)
            readers = _get_readers(item)
            for mention in mentions:
                names[_describe_name(item, readers, mention)] += 1
            for edge in _find_edges(item, mentions):
                edges[readers, edge] += 1
            for occurrence in _find_occurrences(item, mentions):
                times[occurrence].append(item.at)

        return {
            NameTotal: [_build_row(*group, count) for group, count in names.items()],
            EdgeTotal: [_build_row(*group, count) for group, count in edges.items()],
            ConversationName: [{**each._asdict(), "at": ats[0], "count": len(ats)} for each, ats in times.items()],
        }


def recount(db: TenantSession, store_id: str) -> None:
    """Replace a store's totals with fresh counts of its mentions."""
    for table in _TOTAL_TABLES:
        db.delete_in_steps(table, col(table.store_id) == store_id, size=ROWS_PER_STATEMENT)
    for origin in _COUNTED_ORIGINS:
        has_origin = col(Passage.origin) == origin
        query = select(col(Passage.source)).where(col(Passage.store_id) == store_id, has_origin).distinct()
        with db.unlocked():
            sources = db.scalars(query).all()
        for batch in in_batches(sources):
            with db.unlocked():
                changes = read_stored(db, store_id, has_origin & col(Passage.source).in_(batch))
            changes.write(db, store_id, sign=1)


def read_stored(db: TenantSession, store_id: str, condition: ColumnElement[bool]) -> TotalChanges:
    """Note the stored mentions of the passages that meet a condition."""
    changes = TotalChanges()
    for row in db.run_without_orm(_STORED_MENTIONS.where(condition).order_by(col(Passage.id)), store=store_id):
        changes.note(row._mapping, [EntityMention(*row[len(_Item._fields) :])])
    return changes


def _get_readers(item: _Item) -> _Readers:
    """Return the coarsest description of an item that still decides who may read it."""
    if item.origin == "fact":
        return _Readers(
            item.private, item.origin, item.source, at=item.at, until=item.until, shared_until=item.shared_until
        )
    if item.origin == "page":
        folder = item.source[: item.source.rfind("/") + 1]
        return _Readers(item.private, item.origin, folder, item.channel)
    return _Readers(item.private, item.origin, source="")


def _describe_name(item: _Item, readers: _Readers, mention: EntityMention) -> tuple[_Readers, EntityMention]:
    """Return the total that a mention counts in. A title keeps its page's path, and a guess at a kind is dropped."""
    if mention.role == "page":
        return readers._replace(source=item.source), mention
    if mention.kind and mention.role not in STATING_ROLES:
        return readers, mention._replace(kind=None)
    return readers, mention


def _find_edges(item: _Item, mentions: Sequence[EntityMention]) -> Iterator[_Edge]:
    """Yield the relations that an item states. Its subject, title or speaker is the first of its mentions."""
    if not mentions:
        return
    first = mentions[0]
    for other in mentions[1:]:
        if first.role == "subject" and other.role in ("value", "attribute"):
            yield _Edge(first.key, other.key, item.type or "", other.role)
        elif first.role == "page" and other.role == "owner":
            yield _Edge(other.key, first.key, OWNS, first.role)
        elif first.role == "page" and other.role in PROSE_ROLES:
            yield _Edge(first.key, other.key, "links to" if other.role in LINK_ROLES else "mentions", other.role)
        elif first.role == "speaker" and other.role in ("stated", *PROSE_ROLES):
            yield _Edge(first.key, other.key, DISCUSSED, other.role)


def _find_occurrences(item: _Item, mentions: Sequence[EntityMention]) -> Iterator[_Occurrence]:
    """Yield who takes part in a turn of a conversation and, if that is a meeting, what comes up in the turn."""
    if item.slot is None:
        return
    is_meeting = item.channel == MEETING_SOURCE
    for mention in mentions:
        if mention.role in PARTICIPANT_ROLES or (is_meeting and mention.role != "alias"):
            yield _Occurrence(item.slot // SLOTS_PER_CONVERSATION, mention.key, mention.role, item.private, is_meeting)


def _build_row(readers: _Readers, counted: EntityMention | _Edge, count: int) -> dict[str, Any]:
    """Return the columns of a name's or an edge's total. A fact's times are left out of the id."""
    identity = repr((readers.private, readers.origin, readers.source, readers.channel, *counted))
    row_id = int.from_bytes(hashlib.blake2b(identity.encode(), digest_size=8).digest(), signed=True)
    return {**readers._asdict(), **counted._asdict(), "id": row_id, "count": count}


def _add_counts(db: TenantSession, store_id: str, table: _CountedTable, rows: list[dict[str, Any]], sign: int) -> None:
    """Add the rows' counts to the stored ones, or subtract them and delete the rows that then count nothing."""
    for row in rows:
        row.update(org_id=db.org_id, store_id=store_id, count=sign * row["count"])
    connection = db.connection()
    connection.execute(_build_upsert(table, connection.dialect.name), rows)
    if sign < 0:
        connection.execute(_build_delete_if_empty(table), rows)


@cache
def _build_upsert(table: _CountedTable, dialect: str) -> Executable:
    """Return the statement that inserts a row, or adds its count to the stored row's."""
    statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    new_count = col(table.count) + statement.excluded["count"]
    return statement.on_conflict_do_update(index_elements=class_mapper(table).primary_key, set_={"count": new_count})


@cache
def _build_delete_if_empty(table: _CountedTable) -> Executable:
    """Return the statement that deletes a row, by its primary key, if it counts nothing."""
    is_row = [column == bindparam(column.name) for column in class_mapper(table).primary_key]
    return delete(table).where(*is_row, col(table.org_id) == bindparam("org_id"), col(table.count) <= 0)
