"""Which periods are closed, which is open, and how much privacy budget is left. None of it depends on any signal."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import cast

from sqlmodel import select

from aggregation.mechanism import YEARLY_BUDGET, Cadence
from aggregation.models import Calendar, Release
from aggregation.periods import Period
from core.database import TenantSession
from tenancy.models import Organization

# Storing a signal holds this lock shared and a release holds it exclusively, so no signal lands in a closed period.
RELEASE_LOCK = "releases"
# What is matched this close to a period's end counts toward the next, so that a person has time to strike it.
REVIEW_WINDOW = timedelta(days=1)
# Any 364 days hold the ends of 52 weeks, and of at most 12 months.
_BUDGET_YEAR = timedelta(weeks=52)


def _period_end(release: Release) -> datetime:
    """Return the end of the period that a release closed."""
    return Period.from_name(release.period).end


@dataclass(frozen=True)
class Ledger:
    """An organization's calendar and its past releases.

    `since` is when the calendar took its `cadence`. `releases` are oldest first: even across a change of cadence,
    each period ends after the one before.
    """

    cadence: Cadence
    since: datetime
    releases: list[Release]

    @classmethod
    def read(cls, db: TenantSession) -> "Ledger":
        """Load the organization's ledger."""
        calendar = db.get(Calendar, db.org_id)
        if calendar:
            cadence = cast(Cadence, calendar.cadence)
            since = calendar.since
        else:
            cadence = "monthly"
            since = db.get_one(Organization, db.org_id).created_at
        return cls(cadence, since, releases=sorted(db.exec(select(Release)), key=_period_end))

    @property
    def _first_unreleased_period(self) -> Period:
        """The earliest period of the present calendar that has no release."""
        moment = self.since
        if self.releases:
            moment = max(moment, _period_end(self.releases[-1]))
        return Period.containing(moment, self.cadence)

    def open_period(self, now: datetime) -> Period:
        """Return the period that a new signal counts toward: the present one, or the next after an early release."""
        present_period = Period.containing(now, self.cadence)
        return max(present_period, self._first_unreleased_period, key=lambda period: period.start)

    def matching_period(self, now: datetime) -> Period:
        """Return the period that a matched signal counts toward: the open one or, on its last day, the next."""
        open_period = self.open_period(now)
        if now < open_period.end - REVIEW_WINDOW:
            return open_period
        return Period.containing(open_period.end, self.cadence)

    def counts_from(self, now: datetime) -> datetime:
        """Return the time from which events may be matched for the open period. Earlier ones have had their release."""
        open_period = self.open_period(now)
        if not self.releases or open_period != self._first_unreleased_period:
            return open_period.start
        last_release = self.releases[-1]
        return min(last_release.at, _period_end(last_release) - REVIEW_WINDOW)

    def begun_periods(self, now: datetime) -> Iterator[Period]:
        """Yield the unreleased periods that have begun, oldest first.

        After an early release there are none until the released period ends, even if the cadence has changed.
        """
        if self.releases and _period_end(self.releases[-1]) > now:
            return
        period = self._first_unreleased_period
        while period.start <= now:
            yield period
            period = Period.containing(period.end, self.cadence)

    def spent_in_year_to(self, period: Period) -> float:
        """Return the zCDP budget spent by the releases of the 52 weeks up to the period's end."""
        year_start = period.end - _BUDGET_YEAR
        spent = sum(release.rho for release in self.releases if _period_end(release) > year_start)
        return round(spent, 6)

    def can_afford(self, period: Period) -> bool:
        """Return whether releasing the period would stay within the year's budget."""
        return round(self.spent_in_year_to(period) + period.noise_parameters.rho, 4) <= YEARLY_BUDGET
