"""Describes tasks as the API shows them, with what they take from their commitments."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field
from sqlmodel import col, select

from core.database import TenantSession
from core.schemas import Output
from memory.models import Commitment
from policy.call import Call
from tasks.models import Task
from tasks.queries import IS_TASKS_COMMITMENT, derive_state
from tasks.sources import compute_deadline
from tenancy.events import RowsExported

TaskState = Literal["waiting", "ready", "claimed", "done", "failed", "skipped"]


class TaskEntry(Output):
    id: str
    text: str
    state: TaskState
    due: datetime | None
    private: bool
    evidence: str | None
    commitment: str | None = Field(default=None, description="The id of the commitment whose state the task shares.")
    created_at: datetime
    created_by: str | None = Field(description="The name of the agent or routine that created the task.")
    agent: str | None = Field(description="The name of the last agent to claim the task.")
    lease_until: datetime | None
    attempts: int
    result: str | None


def build_entries(db: TenantSession, call: Call, tasks: Sequence[Task]) -> list[TaskEntry]:
    """Return tasks with their current states. An automatic task has its commitment's current text and day."""
    time_zone = call.caller.time_zone
    query = select(Task.id, derive_state(call.caller, call.now), Commitment).select_from(Task)
    query = query.outerjoin(Commitment, IS_TASKS_COMMITMENT).where(col(Task.id).in_([task.id for task in tasks]))
    derived_by_id = {task_id: (state, commitment) for task_id, state, commitment in db.exec(query)}

    entries = []
    for task in tasks:
        if task.id not in derived_by_id:
            continue
        state, commitment = derived_by_id[task.id]
        fields = task.model_dump() | {"state": state}
        if commitment:
            fields["private"] = task.private or commitment.private
        if commitment and task.automatic:
            fields["text"] = commitment.text
            fields["due"] = compute_deadline(commitment, time_zone)
        entries.append(TaskEntry.model_validate(fields))
    return entries


def build_entry(call: Call, task: Task) -> TaskEntry:
    """Return one task as it stands in the call's transaction."""
    [entry] = build_entries(call.transaction(), call, [task])
    return entry


def update_exported_rows(event: RowsExported) -> None:
    """Give exported tasks the state, the text and the day that the API shows."""
    if event.table is not Task:
        return
    rows_by_id = {row["id"]: row for row in event.rows}
    tasks = event.db.exec(select(Task).where(col(Task.id).in_(rows_by_id))).all()
    for entry in build_entries(event.db, event.call, tasks):
        rows_by_id[entry.id].update(entry.model_dump(mode="json"))
