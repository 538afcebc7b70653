"""A team's members."""

from fastapi import APIRouter, Response

from service.web.visit import Visiting

router = APIRouter()


@router.get("/teams/{slug}")
def members_page(visit: Visiting, slug: str) -> Response:
    teams = {team.team: team for team in visit.me.teams}
    members = list(visit.items("members.list", team=slug))
    return visit.page("members.html", team=teams[slug], members=members)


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
