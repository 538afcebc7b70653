"""Drafts belong to a person and proposals to a team. They are two tables, so no team query can meet a draft."""

from datetime import datetime
from typing import Any

from sqlmodel import JSON, Field, Index

from core.models import TenantTable


class Revision(TenantTable):
    """One version of a proposed page. `base` is the commit that its author read, and `diff` leads from there."""

    id: str = Field(primary_key=True)
    team_id: str = Field(foreign_key="teams.id")
    author_id: str = Field(foreign_key="people.id", index=True)
    agent: str | None
    state: str
    revision: int
    path: str
    summary: str
    content: str
    base: str | None
    diff: str
    findings: list[dict[str, Any]] = Field(sa_type=JSON)
    created_at: datetime


class Draft(Revision, table=True):
    """In the state `draft` or `withdrawn`. One with the id of an open proposal is an update that awaits submission."""

    __tablename__ = "drafts"


class Proposal(Revision, table=True):
    """`file` is its place in `proposals/` while it is open, and `commit` the one that decided it."""

    __tablename__ = "proposals"
    __table_args__ = (Index(None, "team_id", "state", "created_at"),)

    file: str
    reviewer_id: str | None = Field(default=None, foreign_key="people.id")
    reason: str | None = None
    commit: str | None = None
    decided_at: datetime | None = None
