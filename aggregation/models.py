"""The catalogue, what people consent to and send, and what is released. A period is a UTC month, as `YYYY-MM`."""

from datetime import datetime

from sqlmodel import JSON, Field, Index

from core.models import TenantTable


class Topic(TenantTable, table=True):
    __tablename__ = "topics"

    org_id: str = Field(default="", primary_key=True)
    kind: str = Field(primary_key=True)
    topic: str = Field(primary_key=True)
    aliases: list[str] = Field(sa_type=JSON)


class Consent(TenantTable, table=True):
    __tablename__ = "consents"

    person_id: str = Field(primary_key=True, foreign_key="people.id")
    at: datetime


class Signal(TenantTable, table=True):
    """It names no department. The release counts it in the one that the person is in then, so never in two."""

    __tablename__ = "signals"
    __table_args__ = (Index(None, "org_id", "period"),)

    person_id: str = Field(primary_key=True, foreign_key="people.id")
    period: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    topic: str = Field(primary_key=True)


class Release(TenantTable, table=True):
    """The ledger. Its key is what stops a second draw of noise on one period. `rho` is the zCDP budget spent."""

    __tablename__ = "releases"

    org_id: str = Field(default="", primary_key=True)
    period: str = Field(primary_key=True)
    at: datetime
    rho: float
    departments: list[str] = Field(sa_type=JSON)
    campus_threshold: int


class NoisyCount(TenantTable, table=True):
    __tablename__ = "noisy_counts"
    __table_args__ = (Index(None, "org_id", "period"),)

    department_id: str = Field(primary_key=True, foreign_key="departments.id")
    period: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    topic: str = Field(primary_key=True)
    estimate: int
