"""The tables of model jobs, and of each person's use of the operator's model for extraction."""

from datetime import datetime
from typing import ClassVar

from sqlmodel import Field

from core.ids import new_id
from core.models import TenantTable
from policy.watched_rows import Watch


class ModelJob(TenantTable, table=True):
    """A window that a model or an agent has claimed. It holds no content: its `Provenance` rows name what was shown.

    Attributes:
        token_id: The id of the token that claimed the job. It is empty if the server did, for the operator's model.
        first_event_id: The window's first event. No other job is made from that event's thread during the lease.
    """

    __tablename__ = "model_jobs"

    id: str = Field(default_factory=new_id, primary_key=True)
    store_id: str = Field(foreign_key="stores.id", index=True)
    token_id: str
    first_event_id: str
    lease_until: datetime


class ExtractionSettings(TenantTable, table=True):
    """Which of the operator's models reads one person's events, and how that last went.

    Attributes:
        model: The name of a registered model, or `default` or `none`.
        next_at: The earliest time for the next attempt.
        failure: Why the last attempt stopped, if it failed.
    """

    __tablename__ = "extraction_settings"
    watch: ClassVar[Watch] = Watch(columns=("model",), inserts=True)

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    model: str = "default"
    next_at: datetime | None = None
    failure: str | None = None
