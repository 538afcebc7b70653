"""The Meetings page, and the page of one meeting or conversation, with its items beside its transcript."""

from collections import defaultdict
from collections.abc import Sequence

from fastapi import APIRouter, Response

from core.errors import Invalid
from extraction.operations.progress import rerun_extraction
from memory.operations.commitments import list_commitments
from memory.operations.decisions import list_decisions
from memory.operations.meetings import Transcript, get_meeting, list_meetings
from service.web.item_cards import group_quotes_by_event, render_with_items
from service.web.item_display import Item, get_kind, meeting_address
from service.web.privacy import PRIVACY_ACTIONS, change_privacy
from service.web.reading_progress import load_reading, load_session_reading
from service.web.request_context import Context, RequestContext

router = APIRouter()

_MEETINGS_PER_PAGE = 25
_ITEMS_PER_CALL = 1000
# A meeting with more items than this shows only those that quote the open page of its transcript.
_MAX_ITEMS_OF_WHOLE_MEETING = 100


@router.get("/memory/meetings")
def show_meetings(context: Context, conversations: str = "", after: str | None = None) -> Response:
    """Show the Meetings page: the newest first, filtered by days, and with other sessions on request."""
    since, until = context.parse_day_range("from", "to")
    meetings = context.call(
        list_meetings,
        conversations=bool(conversations),
        since=since,
        until=until,
        limit=_MEETINGS_PER_PAGE,
        cursor=after,
    )
    is_filtered = bool(since or until)
    return context.render("meetings.html", meetings=meetings, filtered=is_filtered, reading=load_reading(context))


@router.get("/memory/meeting")
def show_meeting(context: Context, session: str = "", page: str = "1", turn: str | None = None) -> Response:
    """Show one page of a meeting's transcript beside its items. `turn` chooses the page that has that event."""
    meeting = context.call(get_meeting, session=session, page=_parse_page(page), turn=turn)
    items = _list_items(context, meeting)
    is_partial = len(items) > _MAX_ITEMS_OF_WHOLE_MEETING and meeting.pages > 1
    items = _sort_as_said(items, meeting, only_this_page=is_partial)
    return render_with_items(
        context,
        "meeting.html",
        items,
        meeting=meeting,
        items_by_kind=_group_by_kind(items),
        is_partial=is_partial,
        items_by_turn=_group_by_turn(items),
        quotes_by_turn=group_quotes_by_event(items),
        reading=load_session_reading(context, session),
        here=meeting_address(session, page=meeting.page),
    )


@router.post("/memory/meeting")
def submit_meeting_form(context: Context, session: str = "", page: str = "1") -> Response:
    """Make a meeting private, share it, or have it read again."""
    with context.catch_problem():
        if context.action in PRIVACY_ACTIONS:
            done = change_privacy(context, session=session)
            return context.redirect(meeting_address(session, page=page, done=done))
        context.call_once(rerun_extraction, session=session)
        return context.redirect(meeting_address(session, page=page, done="requeued"))
    return show_meeting(context, session, page)


def _parse_page(page: str) -> int:
    """Parse the query's page number."""
    try:
        return int(page)
    except ValueError:
        raise Invalid("page: must be a whole number.") from None


def _list_items(context: RequestContext, meeting: Transcript) -> list[Item]:
    """Return a meeting's decisions and commitments, without those that were dismissed."""
    decisions = context.items(list_decisions, session=meeting.session, limit=_ITEMS_PER_CALL)
    commitments = context.items(list_commitments, session=meeting.session, limit=_ITEMS_PER_CALL)
    return [*decisions, *commitments]


def _group_by_kind(items: Sequence[Item]) -> defaultdict[str, list[Item]]:
    """Return the items under `decision` and `commitment`."""
    items_by_kind = defaultdict(list)
    for item in items:
        items_by_kind[get_kind(item)].append(item)
    return items_by_kind


def _group_by_turn(items: Sequence[Item]) -> defaultdict[str, list[Item]]:
    """Return the items whose best quote is in each turn, by the turn's id."""
    items_by_turn = defaultdict(list)
    for item in items:
        if item.evidence:
            items_by_turn[item.evidence[0].event].append(item)
    return items_by_turn


def _sort_as_said(items: Sequence[Item], meeting: Transcript, *, only_this_page: bool) -> list[Item]:
    """Return items by time, and then by where they stand on the page, since written minutes have only one time."""
    numbers_by_turn = {turn.id: number for number, turn in enumerate(meeting.turns)}
    places_by_id = {}
    for item in items:
        for evidence in item.evidence:
            number = numbers_by_turn.get(evidence.event)
            if number is not None and item.id not in places_by_id:
                places_by_id[item.id] = (number, meeting.turns[number].text.find(evidence.quote))
    shown = [item for item in items if item.id in places_by_id or not only_this_page]
    return sorted(shown, key=lambda item: (item.at, places_by_id.get(item.id, (len(meeting.turns), 0))))
