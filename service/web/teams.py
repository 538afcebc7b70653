"""A team's members."""

from fastapi import APIRouter, Response

from core.errors import NotFound
from service.web.visit import Visiting

router = APIRouter()


@router.get("/teams/{slug}")
def members_page(visit: Visiting, slug: str) -> Response:
    team = next((team for team in visit.me.teams if team.team == slug), None)
    if team is None:
        raise NotFound("team")
    return visit.page("members.html", team=team, members=list(visit.items("members.list", team=slug)))


@router.post("/teams/{slug}")
def change_member(visit: Visiting, slug: str) -> Response:
    with visit.correctable():
        if "remove" in visit.form:
            visit.call_once("members.remove", team=slug, email=visit.form["remove"])
        else:
            visit.call("members.set", team=slug, **visit.fields("email", "role"))
        stays = any(team.team == slug for team in visit.me.teams)
        return visit.redirect(visit.address if stays else "/", done="saved")
    return members_page(visit, slug)
