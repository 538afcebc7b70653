"""A vault's pages, and one page."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Response

from service.web import rendering
from service.web.visit import Visit, Visiting

router = APIRouter()

_PAGES_AT_ONCE = 500


def _team(visit: Visit, vault: str) -> Any:
    """None for the personal vault."""
    return next((team for team in visit.me.teams if team.team == vault), None)


@router.get("/vaults/{vault}")
def vault_page(visit: Visiting, vault: str, after: str | None = None, folder: str | None = None) -> Response:
    listing = visit.call("pages.list", vault=vault, folder=folder, limit=_PAGES_AT_ONCE, cursor=after)
    folders = defaultdict(list)
    for page in listing.items:
        folders[page.path.rpartition("/")[0]].append(page)
    return visit.page("vault.html", vault=vault, team=_team(visit, vault), folders=folders, after=listing.next)


@router.get("/vaults/{vault}/{path:path}")
def page(visit: Visiting, vault: str, path: str) -> Response:
    found = visit.call("pages.get", vault=vault, path=path)
    html = rendering.render(vault, path, found.content, found.links)
    return visit.page("page.html", vault=vault, team=_team(visit, vault), page=found, html=html)
