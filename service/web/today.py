"""The Today page and the Inbox: a person's briefs, their tasks, and whatever else needs their attention."""

from collections import defaultdict
from datetime import timedelta

from fastapi import APIRouter, Response

from aggregation.operations.signals import get_consent
from connectors.operations.management import list_connectors
from memory.operations.commitments import list_commitments
from routines.operations.inbox import BriefEntry, list_briefs
from routines.operations.status import list_routines
from routines.sections import OWNER_ONLY_BRIEF
from service.web.forms import unvalidated
from service.web.item_cards import render_with_items
from service.web.request_context import Context, RequestContext
from service.web.review import list_proposals_in_my_teams
from tasks.entries import TaskEntry
from tasks.operations import decide_task, list_tasks
from vaults.operations.refusals import list_refusals

router = APIRouter()

_MAX_BRIEF_AGE = timedelta(hours=24)
_ROUTINES_ON_MEETINGS = ("meeting-debrief", OWNER_ONLY_BRIEF)
_FIRST_ROUTINES = ("morning-brief", "meeting-prep", *_ROUTINES_ON_MEETINGS)
_MAX_BRIEFS_ON_MEETINGS = 3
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
    return render_with_items(
        context,
        "today.html",
        [],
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
    """Return the last 24 hours' briefs, the day's plans first: each routine's newest, and a few on meetings."""
    cutoff = context.runtime.clock() - _MAX_BRIEF_AGE
    briefs_by_routine: defaultdict[str, list[BriefEntry]] = defaultdict(list)
    for brief in context.call(list_briefs).items:
        newer_briefs = briefs_by_routine[brief.routine]
        max_count = _MAX_BRIEFS_ON_MEETINGS if brief.routine in _ROUTINES_ON_MEETINGS else 1
        is_repeat = any(brief.sections[:1] == newer.sections[:1] for newer in newer_briefs)
        if brief.at > cutoff and len(newer_briefs) < max_count and not is_repeat:
            newer_briefs.append(brief)
    briefs = []
    for routine in dict.fromkeys([*_FIRST_ROUTINES, *briefs_by_routine]):
        briefs += briefs_by_routine[routine]
    return briefs


def _list_unfinished_tasks(context: RequestContext) -> list[TaskEntry]:
    """Return the tasks that are neither done nor skipped, starting with those that wait for the person."""
    tasks = []
    for state in ("waiting", "claimed", "ready", "failed"):
        tasks += context.call(list_tasks, state=state).items
    return tasks
