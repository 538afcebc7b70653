"""Routines and their runs, what they wrote, what models were asked, and the agents' queue of tasks."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, Index, UniqueConstraint

from core.ids import new_id
from core.models import TenantTable


class Routine(TenantTable, table=True):
    """A person's own one has a `prompt`. `next_at` is its next tick, as planned in `time_zone`."""

    __tablename__ = "routines"
    __table_args__ = (UniqueConstraint("person_id", "name"), Index(None, "org_id", "next_at"))

    id: str = Field(default_factory=new_id, primary_key=True)
    person_id: str = Field(foreign_key="people.id")
    name: str
    schedule: str
    enabled: bool = True
    model: str = "default"
    prompt: str | None = None
    time_zone: str
    next_at: datetime | None = None


class Run(TenantTable, table=True):
    """It holds no content. `tick` is None for a run on request, and `outcome` is `waiting`, `ok` or an error's code.

    `overtaken` says that something was forgotten while it ran, so what it wrote is not kept.
    """

    __tablename__ = "runs"
    __table_args__ = (
        UniqueConstraint("routine_id", "tick"),
        Index(None, "org_id", "outcome"),
        Index(None, "person_id", "at"),
    )

    id: str = Field(default_factory=new_id, primary_key=True)
    person_id: str = Field(foreign_key="people.id")
    routine_id: str = Field(foreign_key="routines.id", ondelete="CASCADE")
    tick: datetime | None = None
    at: datetime
    outcome: str = "waiting"
    detail: str | None = None
    model: str | None = None
    overtaken: bool = False


class Brief(TenantTable, table=True):
    """What a run wrote. It is served only to a caller who reaches all of `stores`, which has each one's folders.

    `summary` is a model's part, which is used again for as long as `inputs`, the hash of what it was sent, is the same.
    """

    __tablename__ = "briefs"
    __table_args__ = (Index(None, "person_id", "at"),)

    id: str = Field(primary_key=True, foreign_key="runs.id", ondelete="CASCADE")
    person_id: str = Field(foreign_key="people.id")
    routine: str
    title: str
    at: datetime
    private: bool
    stores: dict[str, list[str] | None] = Field(sa_type=JSON)
    sections: list[dict[str, Any]] = Field(sa_type=JSON)
    summary: list[dict[str, Any]] = Field(sa_type=JSON)
    inputs: str | None


class ModelCall(TenantTable, table=True):
    __tablename__ = "model_calls"
    __table_args__ = (Index(None, "person_id", "at"),)

    id: str = Field(default_factory=new_id, primary_key=True)
    person_id: str = Field(foreign_key="people.id")
    at: datetime
    model: str
    purpose: str
    outcome: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    milliseconds: int = 0


class Task(TenantTable, table=True):
    """A claimed task whose lease has ended is ready again. One that cites an event is forgotten with it."""

    __tablename__ = "tasks"
    __table_args__ = (UniqueConstraint("person_id", "position"), UniqueConstraint("person_id", "key"))

    id: str = Field(default_factory=new_id, primary_key=True)
    person_id: str = Field(foreign_key="people.id")
    position: int
    key: str | None
    text: str
    due: datetime | None
    private: bool
    evidence: str | None = Field(foreign_key="events.id", ondelete="CASCADE", index=True)
    state: str
    created_at: datetime
    created_by: str | None
    agent: str | None = None
    lease: str | None = None
    lease_until: datetime | None = None
    attempts: int = 0
    result: str | None = None
