"""The append-only log."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, Index, UniqueConstraint

from core.ids import new_id
from core.models import TenantTable


class Event(TenantTable, table=True):
    """`position` counts a store's events in the order they were recorded."""

    __tablename__ = "events"
    __table_args__ = (UniqueConstraint("store_id", "position"), Index(None, "store_id", "at", "position"))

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
    key: str | None
    private: bool
    text: str
    data: dict[str, Any] | None = Field(sa_type=JSON)


class EventKey(TenantTable, table=True):
    """The hash of an event's `key`. It outlives a forgotten event, so that a second import does not bring it back."""

    __tablename__ = "event_keys"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    hash: str = Field(primary_key=True)
    event_id: str
