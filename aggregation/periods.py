"""The calendar of releases. It depends on dates and the ledger alone, never on who sent what."""

from datetime import datetime

from sqlmodel import func, select

from aggregation.models import Release
from core.database import TenantSession
from tenancy.models import Organization

# Held shared while a signal is stored and alone during a release, so no signal lands in a period that just closed.
LOCK = "releases"


def period_of(moment: datetime) -> str:
    return f"{moment:%Y-%m}"


def following(period: str) -> str:
    year, month = map(int, period.split("-"))
    return f"{year + month // 12}-{month % 12 + 1:02}"


def first_unreleased(db: TenantSession) -> str:
    last: str | None = db.exec(select(func.max(Release.period))).one()
    return following(last) if last else period_of(db.get_one(Organization, db.org_id).created_at)


def open_period(db: TenantSession, now: datetime) -> str:
    """The period that a signal counts toward: this month, or the next after an early release."""
    return max(period_of(now), first_unreleased(db))


def unreleased_before(db: TenantSession, end: str) -> list[str]:
    periods, period = [], first_unreleased(db)
    while period < end:
        periods.append(period)
        period = following(period)
    return periods
