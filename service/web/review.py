"""The review queue, a person's drafts, and one proposal with its diff."""

from typing import Any

from fastapi import APIRouter, Response

from core.errors import Invalid
from service.web import diffs
from service.web.visit import Visit, Visiting

router = APIRouter()


def _across_teams(visit: Visit, **wanted: Any) -> list[Any]:
    teams = [team.team for team in visit.me.teams if visit.me.zone in team.zones]
    found = [proposal for team in teams for proposal in visit.items("proposals.list", team=team, **wanted)]
    return sorted(found, key=lambda proposal: proposal.created_at)


@router.get("/")
def queue(visit: Visiting) -> Response:
    waiting, drafts = _across_teams(visit, state="open"), _across_teams(visit, unsubmitted=True)
    return visit.page("queue.html", waiting=waiting, drafts=drafts, size=diffs.size)


@router.get("/drafts")
def drafts(visit: Visiting) -> Response:
    return visit.page("drafts.html", drafts=_across_teams(visit, unsubmitted=True), size=diffs.size)


@router.post("/drafts")
def set_sharing(visit: Visiting) -> Response:
    visit.call("sharing.set", **visit.fields("team", "mode"))
    return visit.redirect("/drafts", done="saved")


@router.get("/proposals/{proposal_id}")
def proposal_page(visit: Visiting, proposal_id: str) -> Response:
    proposal = visit.call("proposals.get", id=proposal_id)
    return visit.page("proposal.html", proposal=proposal, rows=diffs.rows(proposal.diff))


@router.post("/proposals/{proposal_id}")
def act(visit: Visiting, proposal_id: str) -> Response:
    """The form carries the revision that its page showed, so nobody submits or approves text that they did not see."""
    number = visit.form.get("revision", "")
    seen = {"id": proposal_id, "revision": int(number) if number.isdecimal() and len(number) < 10 else number}
    with visit.correctable():
        match visit.form.get("action"):
            case "approve":
                visit.call_once("proposals.approve", **seen)
                return visit.redirect("/", done="approved")
            case "reject":
                visit.call_once("proposals.reject", **seen, **visit.fields("reason"))
                return visit.redirect("/", done="rejected")
            case "submit":
                visit.call_once("proposals.submit", **seen)
                return visit.redirect("/drafts", done="submitted")
            case "withdraw":
                visit.call_once("proposals.withdraw", id=proposal_id)
                return visit.redirect("/drafts", done="withdrawn")
        raise Invalid("action: must be approve, reject, submit or withdraw.")
    return proposal_page(visit, proposal_id)
