"""The record of each call to a language model."""

from datetime import datetime

from sqlmodel import Field, Index

from core.ids import new_id
from core.models import TenantTable


class ModelCall(TenantTable, table=True):
    """One request to a model endpoint, made for a person. Neither the prompt nor the reply is stored.

    Attributes:
        model: The name under which the operator registered the endpoint.
        purpose: What the request was for, such as `ask` or `check`.
        outcome: `ok`, or the code of the failure.
    """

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


class RequestedJob(TenantTable, table=True):
    """A feature's request for a model job, with its lease while someone has claimed it. It holds no content.

    Attributes:
        type: The name of a `JobType`.
        subject: The id, in the feature's terms, of what the job is about.
        private: Whether the job may show private items. Only a reader with private access gets such a job.
        failures: How many readers' results were of no use.
        job_id: The id under which the request is claimed, and its `Provenance` rows name what was shown.
        token_id: The id of the token that claimed it. It is empty if the server did, for the operator's model.
        input_hash: The hash of the input that was built for `max_chars`.
    """

    __tablename__ = "requested_jobs"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    type: str = Field(primary_key=True)
    subject: str = Field(primary_key=True)
    private: bool = Field(primary_key=True)
    due_at: datetime
    failures: int = 0
    job_id: str | None = Field(default=None, index=True)
    token_id: str | None = None
    lease_until: datetime | None = None
    max_chars: int | None = None
    input_hash: str | None = None
