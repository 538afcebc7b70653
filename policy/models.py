"""The audit log, and the replies kept for retries."""

from datetime import datetime

from sqlmodel import Field, Index

from core.models import TenantTable


class AuditRow(TenantTable, table=True):
    """`chain` is the id of a person, a team, or the organization for its administration."""

    __tablename__ = "audit"
    __table_args__ = (Index(None, "chain", "at"),)

    chain: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    at: datetime
    actor_id: str
    kind: str
    token_id: str
    operation: str
    resource: str
    outcome: str
    hash: str


class Retry(TenantTable, table=True):
    """`reply` is sealed under the caller's credential, and is None if a crash lost it after the write took effect."""

    __tablename__ = "retries"

    id: str = Field(primary_key=True)
    person_id: str = Field(index=True)
    at: datetime = Field(index=True)
    request: str | None = None
    reply: str | None = None
