"""The append-only log, its files, facts, and the owner's corrections to the graph."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, Index, UniqueConstraint

from core.ids import new_id
from core.models import TenantTable


class Event(TenantTable, table=True):
    """`position` counts a store's events in the order they were recorded, and `turn` those of a session."""

    __tablename__ = "events"
    __table_args__ = (
        UniqueConstraint("store_id", "position"),
        Index(None, "store_id", "at", "position"),
        Index(None, "store_id", "session", "turn"),
        Index(None, "store_id", "type", "at"),
    )

    id: str = Field(default_factory=new_id, primary_key=True)
    store_id: str = Field(foreign_key="stores.id")
    position: int
    at: datetime
    recorded_at: datetime
    agent: str | None
    source: str | None
    type: str | None
    actor: str | None
    session: str | None
    turn: int | None
    key: str | None
    private: bool
    attachment: str | None
    text: str
    data: dict[str, Any] | None = Field(sa_type=JSON)


class EventKey(TenantTable, table=True):
    """The hash of an event's or a fact's `key`. It outlives the item, so a second import does not bring it back."""

    __tablename__ = "event_keys"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    hash: str = Field(primary_key=True)
    event_id: str


class Blob(TenantTable, table=True):
    """An attached file under its SHA-256, with its text. Stores share no blobs, so a hash tells nothing of others."""

    __tablename__ = "blobs"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    hash: str = Field(primary_key=True)
    text: str
    content: bytes


class Fact(TenantTable, table=True):
    """`locked` says that a human asserted it, and `unaided` that it was once asserted without evidence.

    `ends_at` and `disputes` follow from the other facts of its subject and predicate. Consolidation keeps `strength`.
    """

    __tablename__ = "facts"
    __table_args__ = (UniqueConstraint("store_id", "position"), Index(None, "store_id", "predicate_key", "subject_key"))

    id: str = Field(default_factory=new_id, primary_key=True)
    store_id: str = Field(foreign_key="stores.id")
    position: int = 0
    subject: str
    subject_key: str
    predicate: str
    predicate_key: str
    value: str
    many: bool = False
    confidence: float = 1
    private: bool = False
    agent: str | None
    locked: bool
    unaided: bool = False
    valid_from: datetime
    valid_until: datetime | None = None
    ends_at: datetime | None = None
    disputes: str | None = None
    recorded_at: datetime
    confirmed_at: datetime
    used_at: datetime | None = None
    uses: int = 0
    strength: float = 1


class Evidence(TenantTable, table=True):
    __tablename__ = "evidence"

    fact_id: str = Field(primary_key=True, foreign_key="facts.id", ondelete="CASCADE")
    event_id: str = Field(primary_key=True, foreign_key="events.id", ondelete="CASCADE", index=True)
    store_id: str = Field(foreign_key="stores.id", index=True)


class Alias(TenantTable, table=True):
    """The owner's word that one name is another or, without `into`, that it is not the one that it looks like."""

    __tablename__ = "aliases"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    key: str = Field(primary_key=True)
    into: str | None


class Stub(TenantTable, table=True):
    """A name that consolidation has offered a page for. The page itself is rendered when it is read."""

    __tablename__ = "stubs"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    key: str = Field(primary_key=True)
