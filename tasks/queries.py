"""Queries for the tasks that a caller may see, and the rules by which leases and commitments set a task's state."""

from datetime import datetime

from sqlalchemy import ColumnElement
from sqlmodel import and_, case, col, or_, select
from sqlmodel.sql.expression import SelectOfScalar

from core.database import TenantSession
from core.errors import NotFound
from memory.items.status import derive_commitment_status, is_stale
from memory.models import Commitment
from policy.caller import Caller
from tasks.models import Task

_MAX_ATTEMPTS = 5

# The join that every expression here needs.
IS_TASKS_COMMITMENT = col(Commitment.id) == Task.commitment


def derive_state(caller: Caller, now: datetime) -> ColumnElement[str]:
    """Return the SQL expression for a task's current state.

    A task is done or skipped exactly while its commitment is done or dismissed, and waits for a new go-ahead if that is
    reopened or turned back into a guess. A lapsed lease makes a task ready again, until so many attempts have been made
    that the task itself must be the cause. The task has then failed.
    """
    status = derive_commitment_status(caller, now)
    was_closed = and_(col(Task.commitment).is_not(None), col(Task.state).in_(("done", "skipped")))
    is_old_guess = and_(status == "suggested", is_stale(now, caller.time_zone))
    is_ignored = and_(col(Task.automatic), Task.state == "waiting", or_(status == "lapsed", is_old_guess))
    has_lapsed = and_(Task.state == "claimed", col(Task.lease_until) <= now)
    is_out_of_attempts = and_(has_lapsed, Task.attempts >= _MAX_ATTEMPTS)
    return case(
        (status == "done", "done"),
        (or_(col(Commitment.choice).in_(("dismissed", "lapsed")), is_ignored), "skipped"),
        (or_(was_closed, Commitment.choice == "suggested"), "waiting"),
        (is_out_of_attempts, "failed"),
        (has_lapsed, "ready"),
        else_=Task.state,
    )


def select_tasks(caller: Caller) -> SelectOfScalar[Task]:
    """Build a query for the tasks that the caller may see, joined to their commitments."""
    query = select(Task).outerjoin(Commitment, IS_TASKS_COMMITMENT).where(Task.person_id == caller.person_id)
    if caller.sees_private:
        return query
    return query.where(~col(Task.private), col(Commitment.private).is_not(True))


def load_task(db: TenantSession, caller: Caller, task_id: str) -> Task:
    """Load one of the caller's tasks, or raise `NotFound` if it is missing or hidden from the caller."""
    task = db.exec(select_tasks(caller).where(Task.id == task_id)).first()
    if task is None:
        raise NotFound("task")
    return task
