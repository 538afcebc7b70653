"""Renders a vault's page as HTML. Whatever the page says, the HTML runs nothing and loads nothing from elsewhere."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from service.web import reading_view
from service.web.templating import page_address
from vaults import links, markdown, paths, properties, sections
from vaults.operations.pages import WholePage

IMAGE_MEDIA_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}
_MAX_EMBED_DEPTH = 3
_MAX_EMBEDS = 30
_MAX_EMBEDDED_CHARACTERS = 200_000

_EXTERNAL_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)
# An embed's label may end in a size, as in `![[rack.png|The rack|200x100]]`.
_EMBED_LABEL = re.compile(r"(?P<caption>.*?)\|?(?:(?<![^|])(?P<width>\d{1,4})(?:x\d+)?)?", re.DOTALL)
# A wikilink, a Markdown link or a bare address.
_LINK_SYNTAX = re.compile(r"\[\[[^\[\]]+\]\]|\[[^\[\]]*\]\(.*\)|https?://\S+")

# Where a comment, a highlight or a bare address can match. Each place costs as much as a syntax character.
_DISPLAY_SYNTAX = re.compile(r"%%|==|www\.|:(?=//)|(?<=mailto):|(?<=xmpp):|@(?=[\w-]{1,63}+\.\w)")
_MAX_DISPLAY_SYNTAX = 50_000

PageLoader = Callable[[str], WholePage | None]


@dataclass(frozen=True)
class _RenderState:
    """The page that is being rendered, and what its links and embeds need.

    Attributes:
        load_page: Returns the page at a path, or None if the reader cannot see such a page.
        depth: How many embeds enclose this page. It is 0 for the page that the reader opened.
        embed_sizes: The length of each page embedded so far. All depths share this list, and so share the limits.
    """

    vault: str
    page: WholePage
    load_page: PageLoader
    depth: int = 0
    embed_sizes: list[int] = field(default_factory=list)

    def resolve(self, target: str) -> str | None:
        """Return the path that a link's target leads to, if any. An empty target means this page."""
        if not target:
            return self.page.path
        return self.page.resolved.get(target)

    def open_link(self, target: str, fragment: str) -> Markup:
        """Return the opening `<a>` tag of a link to a page, a part of a page or a file in the vault."""
        path = self.resolve(target)
        if path is None:
            return Markup('<a class="unresolved" title="No such page">')
        if not paths.is_page(path):
            return Markup('<a href="{}">').format(page_address(self.vault, path, "files"))
        is_jump_within_page = fragment and not target and self.depth == 0
        address = "" if is_jump_within_page else page_address(self.vault, path)
        if fragment:
            address += f"#{quote(reading_view.build_anchor_id(fragment))}"
        return Markup('<a href="{}">').format(address)

    def render_embed(self, target: str, fragment: str, label: str) -> Markup:
        """Render an embedded image, page or section. Any other embed, and any past the limits, becomes a link."""
        path = self.resolve(target)
        label_match = _EMBED_LABEL.fullmatch(label)
        assert label_match, "the pattern matches any text"
        caption = label_match["caption"]
        if path and PurePosixPath(path).suffix.lower() in IMAGE_MEDIA_TYPES:
            return self._render_image(path, caption, label_match["width"])
        link_text = caption or _join_breadcrumbs([target, fragment])
        link = self.open_link(target, fragment) + link_text + Markup("</a>")
        if not path or not paths.is_page(path):
            return link
        embedded_html = self._render_embedded_page(path, fragment)
        if embedded_html is None:
            return link
        return Markup('<div class="embed">{}{}</div>').format(link, embedded_html)

    def _render_image(self, path: str, caption: str, width: str | None) -> Markup:
        """Return the `<img>` tag for an image in the vault."""
        address = page_address(self.vault, path, "files")
        alt_text = caption or paths.stem(path)
        if width:
            return Markup('<img src="{}" alt="{}" loading="lazy" width="{}">').format(address, alt_text, width)
        return Markup('<img src="{}" alt="{}" loading="lazy">').format(address, alt_text)

    def _render_embedded_page(self, path: str, fragment: str) -> Markup | None:
        """Render a page, or the section that `fragment` names. Return None if it is missing or past the limits."""
        if self._is_at_embed_limit():
            return None
        page = self.page if path == self.page.path else self.load_page(path)
        if page is None:
            # A failed load counts as an embed too, so that the number of loads is limited.
            self.embed_sizes.append(0)
            return None
        self.embed_sizes.append(len(page.content))
        body = (
            sections.find_section(page.content, fragment) if fragment else properties.split_frontmatter(page.content)[1]
        )
        if body is None:
            return None
        return _render_body(body, replace(self, page=page, depth=self.depth + 1))

    def _is_at_embed_limit(self) -> bool:
        """Return whether the depth, the number or the total size of the embeds allows no further embed."""
        return (
            self.depth == _MAX_EMBED_DEPTH
            or len(self.embed_sizes) >= _MAX_EMBEDS
            or sum(self.embed_sizes) > _MAX_EMBEDDED_CHARACTERS
        )


_RenderRule = Callable[[Token, _RenderState], Markup]


def render_page(vault: str, page: WholePage, load_page: PageLoader) -> Markup:
    """Render a page without its properties, loading the pages that it embeds with `load_page`."""
    body = properties.split_frontmatter(page.content)[1]
    return _render_body(body, _RenderState(vault, page, load_page))


def render_properties(vault: str, page: WholePage) -> dict[str, list[Markup]]:
    """Render the values of each of a page's properties that has any."""
    # Starting at the maximum depth keeps a property from embedding a page.
    state = _RenderState(vault, page, load_page=lambda path: None, depth=_MAX_EMBED_DEPTH)
    rendered_properties = {}
    for name, values in page.properties.items():
        if values:
            rendered_properties[name] = [_render_property_value(value, state) for value in values]
    return rendered_properties


def _render_property_value(value: str, state: _RenderState) -> Markup:
    """Render a property's value as plain text, unless the whole value is a link."""
    if _LINK_SYNTAX.fullmatch(value):
        return Markup(_PARSER.renderInline(value, {"render_state": state}))
    return Markup.escape(value)


def _render_body(body: str, state: _RenderState) -> Markup:
    """Render Markdown as HTML, or as preformatted text if the Markdown is past the parser's limits."""
    is_too_long = markdown.truncate_body(body) != body or len(_DISPLAY_SYNTAX.findall(body)) > _MAX_DISPLAY_SYNTAX
    if is_too_long or not markdown.tables_within_limit(body):
        return Markup("<pre>{}</pre>").format(body)
    # The footnote plugin puts `docId` into its ids, which keeps an embed's footnotes apart from the page's own.
    document_id = str(len(state.embed_sizes) * state.depth)
    return Markup(_PARSER.render(body, {"render_state": state, "docId": document_id}))


def _join_breadcrumbs(names: Sequence[str]) -> str:
    """Join the names that are not empty, as in "Page > Heading"."""
    return " > ".join(name for name in names if name)


def _extract_fragment(address: str) -> str:
    """Return the decoded text after an address's `#`."""
    return unquote(address.partition("#")[2])


def _open_external_link(address: str) -> Markup:
    """Return the opening `<a>` tag for a web or mail address. Any other scheme gets a tag without an address."""
    if _EXTERNAL_ADDRESS.match(address):
        return Markup('<a href="{}" rel="noreferrer">').format(address)
    return Markup("<a>")


def _render_link_open(token: Token, state: _RenderState) -> Markup:
    """Render the opening tag of a Markdown link."""
    address = str(token.attrs["href"])
    if _EXTERNAL_ADDRESS.match(address):
        return _open_external_link(address)
    target = links.parse_address_target(address)
    if target or address.startswith("#"):
        return state.open_link(target, _extract_fragment(address))
    return Markup("<a>")


def _render_markdown_image(token: Token, state: _RenderState) -> Markup:
    """Render a Markdown image as an embed, or as a link if the image is outside the vault.

    Loading an outside image would tell its host who reads the page, and when.
    """
    address = str(token.attrs["src"])
    target = links.parse_address_target(address)
    if target:
        return state.render_embed(target, _extract_fragment(address), token.content)
    link_text = "Picture from elsewhere"
    if token.content:
        link_text += f": {token.content}"
    return _open_external_link(address) + link_text + Markup("</a>")


def _render_wikilink(token: Token, state: _RenderState) -> Markup:
    """Render `[[target#fragment|label]]` as a link, or as an embed if a `!` comes before it."""
    destination, _, label = token.content.replace("\\|", "|").partition("|")
    target = markdown.parse_wikilink_target(destination)
    fragment = destination.partition("#")[2].strip()
    if token.markup == "!":
        return state.render_embed(target, fragment, label)
    link_text = label or _join_breadcrumbs(destination.split("#"))
    return state.open_link(target, fragment) + link_text + Markup("</a>")


def _render_heading_open(token: Token, state: _RenderState) -> Markup:
    """Render a heading's opening tag. An embedded heading gets no id, which could clash with the page's own ids."""
    if "id" in token.meta and state.depth == 0:
        return Markup('<{} id="{}">').format(token.tag, token.meta["id"])
    return Markup("<{}>").format(token.tag)


def _render_block_anchor(token: Token, state: _RenderState) -> Markup:
    """Render the anchor that a link to `#^block` jumps to, except inside an embed."""
    if state.depth > 0:
        return Markup()
    return Markup('<span id="{}"></span>').format(token.content)


def _render_hashtag(token: Token, state: _RenderState) -> Markup:
    """Render a tag as a link that searches the vault for the tag."""
    template = Markup('<a class="tag" href="/search?q={tag}&amp;tag={tag}&amp;vault={vault}">#{text}</a>')
    return template.format(tag=quote(token.content, safe=""), vault=quote(state.vault), text=token.content)


def _render_table_cell_open(token: Token, state: _RenderState) -> Markup:
    """Render a cell's opening tag with its alignment as a class.

    The parser gives the alignment as an inline style, which the content security policy refuses.
    """
    alignment = str(token.attrs.get("style", "")).rpartition(":")[2]
    return Markup('<{} class="{}">').format(token.tag, alignment)


def _fill_template(template: str, token: Token, state: _RenderState) -> Markup:
    """Put a token's escaped content into an HTML template."""
    return Markup(template).format(token.content)


_RULES_BY_TOKEN_TYPE: dict[str, _RenderRule] = {
    "link_open": _render_link_open,
    "image": _render_markdown_image,
    "wikilink": _render_wikilink,
    "hashtag": _render_hashtag,
    "heading_open": _render_heading_open,
    "anchor": _render_block_anchor,
    "task": partial(_fill_template, '<span class="box" role="img" aria-label="{}"></span>'),
    "math_inline": partial(_fill_template, "<code>{}</code>"),
    "math_block": partial(_fill_template, "<pre>{}</pre>"),
    "math_block_label": partial(_fill_template, "<pre>{}</pre>"),
    "th_open": _render_table_cell_open,
    "td_open": _render_table_cell_open,
}


def _adapt_rule(rule: _RenderRule) -> Callable[..., str]:
    """Wrap a rule in the signature that markdown-it calls."""

    def render_token(
        renderer: RendererHTML, tokens: Sequence[Token], index: int, options: object, env: dict[str, Any]
    ) -> str:
        """Apply the rule, and return a plain string: adding `Markup` to the HTML so far would escape that HTML."""
        return str(rule(tokens[index], env["render_state"]))

    return render_token


def _create_parser() -> MarkdownIt:
    """Create the vaults' Markdown parser, extended with Obsidian's reading view and with this module's rules."""
    parser = markdown.create_parser().enable("table").use(gfm_autolink_plugin).use(reading_view.install_plugin)
    markdown.set_inline_syntax(parser, _DISPLAY_SYNTAX.pattern)
    parser.options["breaks"] = True
    for token_type, rule in _RULES_BY_TOKEN_TYPE.items():
        parser.add_render_rule(token_type, _adapt_rule(rule))
    return parser


_PARSER = _create_parser()
