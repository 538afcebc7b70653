"""The operations that read the briefs that routines wrote."""

from dataclasses import replace
from datetime import datetime

from sqlmodel import select

from core.database import TenantSession
from core.errors import NotFound
from core.paging import Listing, fetch_page
from core.schemas import ById, ForOwnerOrTeam
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import own_store_or_team
from routines.brief_access import may_read_brief
from routines.briefs import RenderedBrief, render_brief
from routines.finished_lines import drop_finished_lines
from routines.models import Brief
from routines.operations.schemas import OwnerPageRequest


class OneBrief(ById, ForOwnerOrTeam):
    pass


class BriefEntry(RenderedBrief):
    id: str
    routine: str
    title: str
    at: datetime


def _build_entry(brief: Brief) -> BriefEntry:
    """Return a brief as the inbox shows it."""
    rendered = render_brief(brief)
    return BriefEntry(
        id=brief.id,
        routine=brief.routine,
        title=brief.title,
        at=brief.at,
        text=rendered.text,
        sections=rendered.sections,
        private=rendered.private,
    )


@operation("inbox.list", OwnerPageRequest, "routines.read", own_store_or_team, agents=True)
def list_briefs(call: Call, args: OwnerPageRequest) -> Listing[BriefEntry]:
    """List the briefs that your routines wrote in the last 30 days, newest first.

    A brief that drew on a vault that you may no longer read is left out, so a reply may be shorter than `limit` and
    still have a `next`.
    """
    with call.read() as db:
        query = select(Brief).where(Brief.belongs_to(call.store))
        briefs, next_cursor = fetch_page(db, query, [Brief.at, Brief.id], args, descending=True)
        entries = []
        for brief in briefs:
            if may_read_brief(db, call.caller, brief):
                entries.append(_build_entry(drop_finished_lines(db, call, brief)))
    return Listing(items=entries, next=next_cursor)


def _load_brief_resource(db: TenantSession, caller: Caller, args: OneBrief) -> Resource:
    """Return the resource for a brief of the caller or of the named team. Anyone else's brief is not found."""
    store = own_store_or_team(db, caller, args)
    brief = db.get(Brief, args.id)
    if brief is None or brief.owner_id != store.id:
        raise NotFound("brief")
    return replace(store, id=brief.id)


@operation("inbox.get", OneBrief, "routines.read", _load_brief_resource, agents=True)
def get_brief(call: Call, args: OneBrief) -> BriefEntry:
    """Get the brief that one run wrote. A brief has the same id as its run."""
    with call.read() as db:
        brief = db.get(Brief, args.id)
        if brief is None or not may_read_brief(db, call.caller, brief):
            raise NotFound("brief")
        return _build_entry(drop_finished_lines(db, call, brief))
