"""The Today page and the Inbox: a person's briefs, their tasks, and whatever else needs their attention."""

from datetime import timedelta

from fastapi import APIRouter, Response

from aggregation.operations.signals import get_consent
from connectors.operations.management import list_connectors
from memory.operations.commitments import list_commitments
from routines.operations.inbox import BriefEntry, list_briefs
from routines.operations.status import list_routines
from service.web.forms import unvalidated
from service.web.request_context import Context, RequestContext
from service.web.review import list_proposals_in_my_teams
from tasks.entries import TaskEntry
from tasks.operations import decide_task, list_tasks
from vaults.operations.refusals import list_refusals

router = APIRouter()

_MAX_BRIEF_AGE = timedelta(hours=24)
_BRIEFS_PER_PAGE = 20
_MAX_COMMITMENTS_SHOWN = 5


@router.get("/")
@router.get("/today")
def show_today(context: Context) -> Response:
    """Show the Today page, which is the home page."""
    return _render_today(context)


@router.post("/")
@router.post("/today")
def submit_today_form(context: Context) -> Response:
    """Set the state of the task that the form names."""
    with context.catch_problem():
        context.call_once(decide_task, id=context.field("id"), state=unvalidated(context.field("state")))
        return context.redirect("/", done="saved")
    return _render_today(context)


@router.get("/today/inbox")
def show_inbox(context: Context, after: str | None = None) -> Response:
    """Show the Inbox, which lists all of the person's briefs."""
    return context.render("inbox.html", briefs=context.call(list_briefs, cursor=after, limit=_BRIEFS_PER_PAGE))


def _render_today(context: RequestContext) -> Response:
    """Render the Today page."""
    briefs = _list_latest_briefs(context)
    routines = context.call(list_routines).items
    tasks = _list_unfinished_tasks(context)
    open_proposals = list_proposals_in_my_teams(context, only_open=True)
    return context.render(
        "today.html",
        briefs=briefs,
        tasks=tasks,
        owed=context.call(list_commitments, party="mine", status="open", by_due=True, limit=_MAX_COMMITMENTS_SHOWN),
        reviews=[proposal for proposal in open_proposals if proposal.may_decide and proposal.may_approve],
        drafts=list_proposals_in_my_teams(context, unsubmitted=True),
        answered=list_proposals_in_my_teams(context, answered=True),
        refusals=list(context.items(list_refusals)),
        failed_routines=[routine for routine in routines if routine.enabled and routine.last and routine.last.detail],
        failed_connectors=[connector for connector in context.call(list_connectors).items if connector.failure],
        invited=context.call(get_consent).invited,
    )


def _list_latest_briefs(context: RequestContext) -> list[BriefEntry]:
    """Return each routine's newest brief of the last 24 hours, with the morning brief first."""
    cutoff = context.runtime.clock() - _MAX_BRIEF_AGE
    latest_by_routine: dict[str, BriefEntry] = {}
    for brief in context.call(list_briefs).items:
        if brief.at > cutoff:
            latest_by_routine.setdefault(brief.routine, brief)
    return sorted(latest_by_routine.values(), key=lambda brief: brief.routine != "morning-brief")


def _list_unfinished_tasks(context: RequestContext) -> list[TaskEntry]:
    """Return the tasks that are neither done nor skipped, starting with those that wait for the person."""
    tasks = []
    for state in ("waiting", "claimed", "ready", "failed"):
        tasks += context.call(list_tasks, state=state).items
    return tasks
