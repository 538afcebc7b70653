"""Pages as resources, at `quadrangle://VAULT/PATH`. Each is read through dispatch, like any other call."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from mcp import types

from core.errors import NotFound, Residency
from policy.caller import PERSONAL_VAULT

Ask = Callable[[str, dict[str, Any]], Any]

_SCHEME, _MARKDOWN, _AT_A_TIME = "quadrangle://", "text/markdown", 500

TEMPLATE = types.ResourceTemplate(
    name="page",
    uri_template=f"{_SCHEME}{{vault}}/{{+path}}",
    description="A Markdown page. The vault is a team's slug, or `me`.",
    mime_type=_MARKDOWN,
)


def listing(ask: Ask, cursor: str | None) -> types.ListResourcesResult:
    """A cursor is a vault's name and, after a space, the cursor within it."""
    me = ask("me.get", {})
    start, _, within = (cursor or "").partition(" ")
    vaults = sorted({PERSONAL_VAULT, *(each.team for each in (*me.teams, *me.granted))})
    found: list[types.Resource] = []
    for vault in (vault for vault in vaults if vault >= start):
        if len(found) >= _AT_A_TIME:
            return types.ListResourcesResult(resources=found, next_cursor=vault)
        with suppress(Residency):
            after = within if vault == start and within else None
            pages = ask("pages.list", {"vault": vault, "limit": _AT_A_TIME, "cursor": after})
            found += (_resource(vault, page) for page in pages.items)
            if pages.next:
                return types.ListResourcesResult(resources=found, next_cursor=f"{vault} {pages.next}")
    return types.ListResourcesResult(resources=found)


def _resource(vault: str, page: Any) -> types.Resource:
    uri = f"{_SCHEME}{vault}/{quote(page.path)}"
    return types.Resource(uri=uri, name=f"{vault}/{page.path}", title=page.title, mime_type=_MARKDOWN)


def read(ask: Ask, uri: str) -> types.ReadResourceResult:
    if not uri.startswith(_SCHEME):
        raise NotFound("page")
    vault, _, path = uri.removeprefix(_SCHEME).partition("/")
    page = ask("pages.get", {"vault": vault, "path": unquote(path)})
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=uri, text=page.content, mime_type=_MARKDOWN)]
    )
