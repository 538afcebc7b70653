"""Releasing periods, and reading the frozen results."""

import math
from collections import defaultdict
from dataclasses import replace

from pydantic import Field
from sqlmodel import col, select

from aggregation import mechanism, periods
from aggregation.models import NoisyCount, Release
from aggregation.operations.catalogue import Kind
from aggregation.release import release
from core.database import TenantSession
from core.errors import Conflict, NotFound
from core.shapes import Input, Nothing, Output, Slug
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import administration, own_account
from tenancy.directory import department_named, roles_in
from tenancy.models import Department


class Released(Output):
    periods: list[str]


class View(Input):
    department: Slug | None = Field(None, description="Leave it out for the campus.")
    period: str | None = Field(
        None, pattern=r"^[0-9]{4}-(0[1-9]|1[0-2])$", description="`YYYY-MM`; the latest by default."
    )


class Trend(Output):
    kind: Kind
    topic: str
    estimate: int = Field(description="The noisy count of people. For the campus, its sum over `departments`.")
    low: int
    high: int
    departments: list[str]


class Trends(Output):
    period: str | None = Field(description="Null before the first release.")
    items: list[Trend]
    included: bool = Field(description="False if the department had signals off or under 20 people in this period.")
    threshold: int = Field(description="The noisy count from which a topic shows, in each department.")
    periods: list[str] = Field(description="Every released period, oldest first.")
    open_period: str = Field(description="The period that signals count toward now. It is released when it ends.")
    rho_spent: float = Field(description="The zCDP budget that all these releases cost a person who was in each.")
    epsilon_spent: float = Field(description="The same budget as epsilon, at a delta of 0.00001.")


def _view(db: TenantSession, caller: Caller, args: View) -> Resource:
    account = replace(own_account(db, caller, args), zones=caller.org_zones)
    if args.department is None:
        return replace(account, id=caller.org_id, roles=frozenset({"colleague"}))
    department = department_named(db, args.department)
    return replace(account, id=department.id, roles=roles_in(caller, department))


def _release_before(call: Call, end: str) -> Released:
    noise = mechanism.gaussian_noise()
    db = call.transaction()
    db.lock(periods.LOCK)
    due = periods.unreleased_before(db, end)
    for period in due:
        release(db, period, noise, call.now)
    return Released(periods=due)


@operation("trends.release", "organization.administer", administration, writes=True)
def release_now(call: Call, args: Nothing) -> Released:
    """Close this month now, instead of when it ends. Later signals count toward next month. It cannot be undone."""
    month = periods.period_of(call.now)
    released = _release_before(call, periods.following(month))
    if not released.periods:
        raise Conflict(f"{month} has been released, and the next period cannot be released before it starts.")
    return released


@operation("trends.close", "server.operate", administration, writes=True, only="operator")
def close_ended(call: Call, args: Nothing) -> Released:
    """Release every month that has ended."""
    month = periods.period_of(call.now)
    with call.read() as db:
        due = periods.unreleased_before(db, month)
    return _release_before(call, month) if due else Released(periods=[])


@operation("trends.get", "trends.read", _view, agents=True)
def get(call: Call, args: View) -> Trends:
    """The topics that many people in a department share, or that several departments do, as noisy counts."""
    with call.read() as db:
        ledger = {row.period: row for row in db.exec(select(Release).order_by(Release.period))}
        period = args.period or max(ledger, default=None)
        if period and period not in ledger:
            raise NotFound("released period")
        counted = [row for row in ledger.values() if not args.department or call.resource.id in row.departments]
        threshold = ledger[period].campus_threshold if period and not args.department else mechanism.SHOWN_FROM
        query = select(NoisyCount, Department.slug).where(
            NoisyCount.department_id == Department.id, NoisyCount.period == period, NoisyCount.estimate >= threshold
        )
        counts = db.exec(query.where(col(Department.id) == call.resource.id) if args.department else query).all()
        open_period = periods.open_period(db, call.now)
    by_topic: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for count, department in counts:
        by_topic[count.kind, count.topic][department] = count.estimate
    needed = 1 if args.department else mechanism.CAMPUS_DEPARTMENTS
    items = [_trend(*topic, estimates) for topic, estimates in by_topic.items() if len(estimates) >= needed]
    rho = round(sum(row.rho for row in counted), 6)
    return Trends(
        period=period,
        items=sorted(items, key=lambda trend: (-trend.estimate, trend.kind, trend.topic)),
        included=any(row.period == period for row in counted),
        threshold=threshold,
        periods=list(ledger),
        open_period=open_period,
        rho_spent=rho,
        epsilon_spent=mechanism.epsilon(rho) if rho else 0,
    )


def _trend(kind: str, topic: str, estimates: dict[str, int]) -> Trend:
    total, margin = sum(estimates.values()), math.ceil(mechanism.MARGIN * math.sqrt(len(estimates)))
    range_ = {"estimate": total, "low": max(0, total - margin), "high": total + margin}
    return Trend.model_validate({"kind": kind, "topic": topic, "departments": sorted(estimates), **range_})
