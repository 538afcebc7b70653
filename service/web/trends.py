"""The department and campus dashboards, and a person's consent."""

from fastapi import APIRouter, Response

from aggregation import mechanism
from service.web.visit import Visit, Visiting

router = APIRouter()

_MONTHS_SHOWN = 6


def _dashboard(visit: Visit, department: str | None, period: str | None) -> Response:
    trends = visit.call("trends.get", department=department, period=period or None)
    months = [month for month in trends.periods if month <= trends.period][-_MONTHS_SHOWN:]
    releases = {month: visit.call("trends.get", department=department, period=month) for month in months[:-1]}
    releases[trends.period] = trends
    shown = {(month, trend.kind, trend.topic): trend for month, release in releases.items() for trend in release.items}
    return visit.page(
        "trends.html",
        department=department,
        departments={entry.slug: entry for entry in visit.items("departments.list")},
        trends=trends,
        months=months,
        shown=shown,
        consent=visit.call("consent.get"),
        mechanism=mechanism,
    )


@router.get("/trends")
def campus(visit: Visiting, period: str | None = None) -> Response:
    return _dashboard(visit, None, period)


@router.get("/trends/{department}")
def department_page(visit: Visiting, department: str, period: str | None = None) -> Response:
    return _dashboard(visit, department, period)


@router.post("/trends")
@router.post("/trends/{department}")
def set_consent(visit: Visiting) -> Response:
    visit.call("consent.set", signals=visit.form.get("consent") == "on")
    return visit.redirect(visit.address.partition("?")[0], done="saved")
