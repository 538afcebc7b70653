"""The table of tasks."""

from datetime import datetime

from sqlmodel import Field, UniqueConstraint

from core.ids import new_id
from core.models import TenantTable


class Task(TenantTable, table=True):
    """A task in the queue that a person's agents share.

    Attributes:
        position: The task's place in the order in which the person's tasks were created.
        key: The hash of the creator's key, which keeps the same task from being added twice.
        inherits_privacy: Whether the task is private only because its sources are, and so is shared again with those.
        evidence: The event that the task cites.
        commitment: The id of the commitment whose state the task shares.
        automatic: Whether the task has no words of its own. `text` and `due` are then what the commitment had at first.
        state: The state as last written. Leases lapse and commitments change, so read it through `tasks.queries`.
        agent: The name of the last agent to claim the task.
        lease: The secret that the current claim's holder presents to renew or finish the task.
        attempts: How many times the task has been claimed since it was created or the person last made it ready.
    """

    __tablename__ = "tasks"
    __table_args__ = (UniqueConstraint("person_id", "position"), UniqueConstraint("person_id", "key"))

    id: str = Field(default_factory=new_id, primary_key=True)
    person_id: str = Field(foreign_key="people.id")
    position: int
    key: str | None
    text: str
    due: datetime | None
    private: bool
    inherits_privacy: bool = False
    evidence: str | None = Field(index=True)
    state: str
    created_at: datetime
    created_by: str | None
    agent: str | None = None
    lease: str | None = None
    lease_until: datetime | None = None
    attempts: int = 0
    result: str | None = None
    commitment: str | None = Field(default=None, index=True)
    automatic: bool = False

    def change_state(self, state: str) -> None:
        """Set the stored state, and end the lease."""
        self.state = state
        self.lease = None
        self.lease_until = None
