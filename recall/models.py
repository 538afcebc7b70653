"""Passages, and the inverted index over them."""

from datetime import datetime

from sqlmodel import BigInteger, Field, Index, Integer

from core.models import TenantTable

# SQLite numbers rows by itself only for a key declared as INTEGER, which is 64 bits wide there.
_RowNumber = BigInteger().with_variant(Integer, "sqlite")


class Passage(TenantTable, table=True):
    """A searchable piece of an item. `source` is an event's id or a page's path, and `length` counts terms."""

    __tablename__ = "passages"
    __table_args__ = (
        Index(None, "store_id", "origin", "source"),
        # Covers the query for a store's statistics.
        Index(None, "store_id", "org_id", "private", "length"),
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=_RowNumber)
    store_id: str = Field(foreign_key="stores.id")
    origin: str
    source: str
    private: bool
    length: int
    title: str | None
    at: datetime | None
    text: str


class Posting(TenantTable, table=True):
    """How often a term is in a passage. `term` hashes the word together with its store, so stores share no rows."""

    __tablename__ = "postings"
    __table_args__ = ({"sqlite_with_rowid": False},)

    term: int = Field(primary_key=True, sa_type=BigInteger)
    passage_id: int = Field(
        primary_key=True, foreign_key="passages.id", ondelete="CASCADE", index=True, sa_type=_RowNumber
    )
    count: int
