"""A page as HTML. Whatever it says, it runs nothing and loads nothing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from service.web.templating import page_address
from vaults import links, markdown, properties


@dataclass(frozen=True)
class _Place:
    """Where the page is, and the pages that its links lead to."""

    vault: str
    path: str
    linked: Sequence[str]

    def anchor(self, target: str) -> Markup:
        path = links.resolve(self.path, target, self.linked) if target else self.path
        if path is None:
            return Markup('<a class="unresolved" title="No such page">')
        return Markup('<a href="{}">').format(page_address(self.vault, path))


def _link(token: Token, place: _Place) -> Markup:
    address = str(token.attrs["href"])
    if re.match(r"https?://|mailto:", address, re.IGNORECASE):
        return Markup('<a href="{}" rel="noreferrer">').format(address)
    target = links.address_target(address)
    return place.anchor(target) if target or address.startswith("#") else Markup("<a>")


def _wikilink(token: Token, place: _Place) -> Markup:
    return place.anchor(markdown.wikilink_target(token.content)) + token.content.rpartition("|")[2] + Markup("</a>")


def _filled(pattern: str) -> Callable[[Token, _Place], Markup]:
    return lambda token, _: Markup(pattern).format(token.content)


_RULES: dict[str, Callable[[Token, _Place], Markup]] = {
    "link_open": _link,
    "wikilink": _wikilink,
    "hashtag": _filled('<span class="tag">#{}</span>'),
    "image": _filled('<span class="tag">Image: {}</span>'),
    "math_inline": _filled("<code>{}</code>"),
    "math_block": _filled("<pre>{}</pre>"),
    "math_block_label": _filled("<pre>{}</pre>"),
    # Alignment comes as an inline style, which the content security policy refuses.
    **dict.fromkeys(
        ("th_open", "td_open"),
        lambda token, _: Markup('<{} class="{}">').format(token.tag, str(token.attrs.get("style", "")).split(":")[-1]),
    ),
}


def _adapted(rule: Callable[[Token, _Place], Markup]) -> Callable[..., str]:
    def render(
        renderer: RendererHTML, tokens: Sequence[Token], at: int, options: object, env: dict[str, _Place]
    ) -> str:
        # Adding Markup to the renderer's plain string would escape that string.
        return str(rule(tokens[at], env["place"]))

    return render


_PARSER = markdown.parser().enable("table")
for _kind, _rule in _RULES.items():
    _PARSER.add_render_rule(_kind, _adapted(_rule))


def render(vault: str, path: str, content: str, linked: Sequence[str]) -> Markup:
    body = properties.split(content)[1]
    if markdown.affordable(body) != body or not markdown.has_affordable_tables(body):
        return Markup("<pre>{}</pre>").format(body)
    return Markup(_PARSER.render(body, {"place": _Place(vault, path, linked)}))
