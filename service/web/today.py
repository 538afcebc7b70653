"""What routines wrote for a person, their tasks, and the routines' schedules and runs."""

from datetime import timedelta
from typing import Any

from fastapi import APIRouter, Response

from service.web.visit import Visit, Visiting

router = APIRouter()

_FRESH = timedelta(hours=24)


def _today(visit: Visit, answer: Any = None) -> Response:
    since = visit.dispatcher.runtime.clock() - _FRESH
    latest: dict[str, Any] = {}
    for brief in (brief for brief in visit.call("inbox.list").items if brief.at > since):
        latest.setdefault(brief.routine, brief)
    failed = [each for each in visit.call("routines.list").items if each.enabled and each.last and each.last.detail]
    tasks = [
        task
        for state in ("waiting", "claimed", "ready", "failed")
        for task in visit.call("tasks.list", state=state).items
    ]
    briefs = sorted(latest.values(), key=lambda brief: brief.routine != "morning-brief")
    return visit.page("today.html", briefs=briefs, failed=failed, tasks=tasks, answer=answer)


@router.get("/today")
def today(visit: Visiting) -> Response:
    return _today(visit)


@router.post("/today")
def act(visit: Visiting) -> Response:
    with visit.correctable():
        if "id" not in visit.form:
            return _today(visit, visit.call("ask", **visit.fields("question")))
        visit.call_once("tasks.decide", **visit.fields("id", "state"))
        return visit.redirect("/today", done="saved")
    return _today(visit)


@router.get("/today/inbox")
def inbox(visit: Visiting, after: str | None = None) -> Response:
    return visit.page("inbox.html", briefs=visit.call("inbox.list", cursor=after, limit=20))


def _routines(visit: Visit, written: Any = None) -> Response:
    lists = {"routines": "routines.list", "models": "models.list"}
    shown = {name: visit.call(operation).items for name, operation in lists.items()}
    return visit.page("routines.html", **shown, runs=visit.call("routines.runs", limit=30).items, written=written)


@router.get("/today/routines")
def routines(visit: Visiting) -> Response:
    return _routines(visit)


@router.post("/today/routines")
def change_routine(visit: Visiting) -> Response:
    fields = visit.fields("name", "schedule", "model", "prompt")
    with visit.correctable():
        match visit.form.get("action"):
            case "run":
                return _routines(visit, visit.call("routines.run", **visit.fields("name")))
            case "create":
                visit.call_once("routines.create", **fields)
            case "delete":
                visit.call_once("routines.delete", **visit.fields("name"))
            case _:
                visit.call("routines.update", **fields, enabled="enabled" in visit.form)
        return visit.redirect("/today/routines", done="saved")
    return _routines(visit)
