"""The status of a decision or a commitment, as SQL expressions. It is derived on each read, and never stored.

For a caller without private access, the status follows from the shared statements alone.
"""

from datetime import datetime, timedelta, tzinfo
from typing import Literal

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Mapped
from sqlmodel import and_, case, col, or_, select

from memory.models import Commitment, Completion, Decision
from policy.caller import Caller

DecisionStatus = Literal["current", "replaced", "dismissed"]
CommitmentStatus = Literal["suggested", "open", "done", "lapsed", "dismissed"]

# A commitment or a guess that nobody has confirmed lapses when it is this far overdue or, without a due date, this old.
MAX_OVERDUE = timedelta(days=30)
UNDATED_LIFETIME = timedelta(days=14)


def get_replaced_by(caller: Caller, table: type[Decision | Commitment]) -> Mapped[str | None]:
    """Return the column that says which item has replaced an item, as far as the caller may know."""
    return col(table.replaced_by if caller.sees_private else table.shared_replaced_by)


def is_original_decision(caller: Caller) -> ColumnElement[bool]:
    """Return the SQL condition that a decision restates no other, as far as the caller may know."""
    return col(Decision.repeat_of if caller.sees_private else Decision.shared_repeat_of).is_(None)


def derive_decision_status(caller: Caller) -> ColumnElement[str]:
    """Return the SQL expression for a decision's status."""
    return case(
        (col(Decision.choice).in_(("dismissed", "replaced")), col(Decision.choice)),
        (get_replaced_by(caller, Decision).is_not(None), "replaced"),
        else_="current",
    )


def derive_commitment_status(caller: Caller, now: datetime) -> ColumnElement[str]:
    """Return the SQL expression for a commitment's status at a time."""
    return case(
        (col(Commitment.choice).in_(("done", "dismissed", "lapsed")), col(Commitment.choice)),
        (_is_reported_done(caller), "done"),
        (col(Commitment.choice).is_not(None), col(Commitment.choice)),
        (get_replaced_by(caller, Commitment).is_not(None), "lapsed"),
        (is_stale(now, caller.time_zone), "lapsed"),
        (col(Commitment.tentative), "suggested"),
        else_="open",
    )


def is_stale(now: datetime, time_zone: tzinfo) -> ColumnElement[bool]:
    """Return the SQL condition that a commitment is long overdue, or is old and has no due date."""
    today = now.astimezone(time_zone).date()
    is_long_overdue = and_(col(Commitment.due).is_not(None), col(Commitment.due) < today - MAX_OVERDUE)
    is_old = and_(col(Commitment.due).is_(None), col(Commitment.at) < now - UNDATED_LIFETIME)
    return or_(is_long_overdue, is_old)


def _is_reported_done(caller: Caller) -> ColumnElement[bool]:
    """Return the SQL condition that a completion which the caller may see has closed a commitment."""
    if caller.sees_private:
        return col(Commitment.closed_by).is_not(None)
    shared_completion = select(Completion.id).where(Completion.id == Commitment.closed_by, ~col(Completion.private))
    return shared_completion.correlate_except(Completion).exists()
