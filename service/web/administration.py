"""What an admin needs to start: inviting people, and making teams and departments."""

from typing import Any

from fastapi import APIRouter, Response

from service.web.visit import Visit, Visiting

router = APIRouter()


def _overview(visit: Visit, invited: Any = None) -> Response:
    return visit.page(
        "admin.html",
        people=visit.call("people.list", cursor=visit.http.query_params.get("after")),
        teams=list(visit.items("teams.list")),
        departments=list(visit.items("departments.list")),
        invited=invited,
    )


@router.get("/admin")
def admin_page(visit: Visiting) -> Response:
    return _overview(visit)


@router.post("/admin")
def add(visit: Visiting) -> Response:
    with visit.correctable():
        match visit.form.get("add"):
            case "team":
                visit.call_once(
                    "teams.create", **visit.fields("slug", "name", "steward"), template="empty" not in visit.form
                )
            case "department":
                visit.call_once("departments.create", **visit.fields("slug", "name"))
            case _:
                return _overview(visit, visit.call_once("people.invite", **visit.fields("email", "name", "department")))
        return visit.redirect("/admin", done="saved")
    return _overview(visit)
