"""The syntax that only matters when a page is shown: callouts, tasks, highlights, comments and block ids."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from vaults.sections import heading_key

_CALLOUT = re.compile(r"\[!([\w-]{1,40})(?:\|[^\]\n]*)?\]([+-]?)[ \t]*([^\n]*)\n?")
_TASK = re.compile(r"\[(.)\](?: |$)")
_BLOCK_ID = re.compile(r"(?:^|\s)\^([A-Za-z0-9-]{1,100})$")
_HIGHLIGHT = re.compile(r"==(?=\S)([^\n]{1,1000}?)(?<=\S)==")
_COMMENT = re.compile(r"%%.{0,2000}?%%", re.DOTALL)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_LONGEST_COMMENT = 200


def plugin(markdown: MarkdownIt) -> None:
    markdown.block.ruler.before("table", "comment", _comment_block)
    markdown.core.ruler.after("block", "reading_view", _blocks)
    markdown.inline.ruler.before("emphasis", "reading_view", _inline)


def anchor_of(fragment: str) -> str:
    """The id of what `#Heading` or `#^block` names. Its prefix keeps it apart from the ids of the site itself."""
    last = fragment.rpartition("#")[2]
    return f"block-{last[1:].lower()}" if last.startswith("^") else f"heading-{heading_key(last).replace(' ', '-')}"


def _comment_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()

    if not line(start).startswith("%%") or line(start).count("%%") > 1:
        return False
    last = next((number for number in range(start + 1, min(end, start + _LONGEST_COMMENT)) if "%%" in line(number)), 0)
    if not (last and line(last).endswith("%%")):
        return False
    state.line = state.line if silent else last + 1
    return True


def _inline(state: StateInline, silent: bool) -> bool:
    patterns = (pattern.match(state.src, state.pos, state.posMax) for pattern in (_COMMENT, _HIGHLIGHT, _BREAK))
    found = next(filter(None, patterns), None)
    if found is None:
        return False
    if not silent and found.re is _BREAK:
        state.push("hardbreak", "br", 0)
    elif not silent and found.re is _HIGHLIGHT:
        outer, (state.pos, state.posMax) = state.posMax, found.span(1)
        state.push("mark_open", "mark", 1)
        state.md.inline.tokenize(state)
        state.push("mark_close", "mark", -1)
        state.posMax = outer
    state.pos = found.end()
    return True


def _blocks(state: StateCore) -> None:
    tokens, quotes, taken = list[Token](), list[Token](), set[str]()
    for token, following in pairwise([*state.tokens, Token("end", "", 0)]):
        tokens.append(token)
        if token.type == "blockquote_open":
            quotes.append(token)
        elif token.type == "blockquote_close":
            token.tag = quotes.pop().tag
        elif token.type == "heading_open" and (anchor := anchor_of(following.content.replace("#", " "))) not in taken:
            taken.add(anchor)
            token.meta["id"] = anchor
        elif token.type == "paragraph_open":
            _paragraph(tokens, following)
    state.tokens[:] = tokens


def _paragraph(tokens: list[Token], inline: Token) -> None:
    """`tokens` end with the paragraph's opening, and get what its first or last characters stand for."""
    opening, outer = tokens[-1], tokens[-2] if len(tokens) > 1 else tokens[-1]
    if mark := _BLOCK_ID.search(inline.content):
        inline.content = inline.content[: mark.start()]
        tokens.append(Token("anchor", "", 0, content=anchor_of(f"^{mark[1]}")))
    if outer.type == "list_item_open" and (task := _TASK.match(inline.content)):
        inline.content = inline.content[task.end() :]
        outer.attrSet("class", "task" if task[1] == " " else "task done")
        tokens.append(Token("task", "", 0, content="To do" if task[1] == " " else "Done"))
    elif outer.type == "blockquote_open" and (callout := _CALLOUT.match(inline.content)):
        kind, fold, title = callout.groups()
        inline.content, outer.tag = inline.content[callout.end() :], "details" if fold else "div"
        outer.attrs = {"class": "callout", "data-kind": kind.lower(), **({"open": ""} if fold == "+" else {})}
        tag, at = "summary" if fold else "strong", len(tokens) - 1 - (tokens[-1] is not opening)
        named = Token("inline", "", 0, content=title or kind.capitalize(), children=[])
        tokens[at:at] = [Token("title_open", tag, 1), named, Token("title_close", tag, -1)]
