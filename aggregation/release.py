"""Closes a period: counts, adds noise, freezes the result and deletes the signals, all in one transaction."""

from datetime import datetime

from sqlmodel import col, delete, func, select

from aggregation.mechanism import SMALLEST_DEPARTMENT, Noise, campus_threshold
from aggregation.models import NoisyCount, Release, Signal, Topic
from core.database import TenantSession
from tenancy.directory import roster_sizes
from tenancy.models import Department, Person


def release(db: TenantSession, period: str, noise: Noise, now: datetime) -> None:
    sizes = roster_sizes(db)
    switched_on = db.exec(select(Department.id).where(col(Department.signals)))
    departments = [department for department in switched_on if sizes.get(department, 0) >= SMALLEST_DEPARTMENT]
    topics = db.exec(select(Topic.kind, Topic.topic)).all()
    cell = (col(Person.department_id), col(Signal.kind), col(Signal.topic))
    sent = select(*cell, func.count()).where(Signal.period == period, Signal.person_id == Person.id, col(Person.active))
    exact = {(department, kind, topic): count for department, kind, topic, count in db.exec(sent.group_by(*cell))}
    # Every cell gets noise, zeros included: which cells exist must not depend on anyone's signals.
    cells = [(department, kind, topic) for department in departments for kind, topic in topics]
    estimates = noise.add([exact.get(key, 0) for key in cells]) if cells else []
    db.insert_many(
        NoisyCount,
        [
            {"department_id": department, "period": period, "kind": kind, "topic": topic, "estimate": estimate}
            for (department, kind, topic), estimate in zip(cells, estimates, strict=True)
        ],
    )
    threshold = campus_threshold(len(departments), len(topics))
    rho = noise.rho if cells else 0
    db.add(Release(period=period, at=now, rho=rho, departments=departments, campus_threshold=threshold))
    db.exec(delete(Signal).where(col(Signal.period) == period))
