"""Cuts a long text into the spans that are searched and quoted."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from policy.privacy import FRONTMATTER
from recall.hidden_text import replace_hidden_text

_MAX_PIECE_CHARACTERS = 800
_MIN_SPAN_CHARACTERS = 200
_MAX_JOINED_CHARACTERS = 2 * _MAX_PIECE_CHARACTERS
# The places to cut a long section, from the best to the worst.
_SEPARATORS = ("\n\n", "\n", ". ", "。", " ")
_HEADING_OR_FENCE = re.compile(r"^(?:#{1,6} |[ \t]*(?P<fence>```|~~~))", re.MULTILINE)
# Unicode's object replacement character holds the place of a comment or a diagram while a page is split.
_PLACEHOLDER = "\ufffc"
_BLANK_LINES = re.compile(r"\n{3,}")


class Span(NamedTuple):
    """A span's text, and the comments and diagrams that stood in it, which are searched by keyword but never shown."""

    text: str
    hidden_text: str = ""


def split_page(text: str) -> list[Span]:
    """Split a Markdown page into spans, and set each span's comments and diagrams apart from its text."""
    shown_text, hidden_parts = replace_hidden_text(text.replace(_PLACEHOLDER, " "), _PLACEHOLDER)
    remaining_parts = iter(hidden_parts)
    spans = []
    for span in split_into_spans(shown_text):
        own_parts = list(islice(remaining_parts, span.count(_PLACEHOLDER)))
        own_text = _BLANK_LINES.sub("\n\n", span.replace(_PLACEHOLDER, "")).strip() if own_parts else span
        spans.append(Span(own_text, "\n".join(own_parts)))
    return spans


def split_into_spans(text: str) -> list[str]:
    """Split a text at its headings, and split long sections again at a paragraph, line, sentence or word.

    A heading or frontmatter with little text below it answers nothing alone, so it is joined to what follows. An empty
    text gives one empty span.
    """
    clean_text = text.removeprefix("\ufeff").replace("\0", " ")
    spans: list[str] = []
    for section in _split_at_headings(clean_text):
        for piece in _split_long_section(section):
            if not piece:
                continue
            if spans and _should_join(spans[-1], piece):
                spans[-1] += f"\n\n{piece}"
            else:
                spans.append(piece)
    return spans or [""]


def display_text(span: str) -> str:
    """Return a span without its frontmatter, which is searched but not shown, unless the span has nothing else.

    A span that an earlier release indexed may still hold comments and diagrams, which are left out too.
    """
    shown_text, _ = replace_hidden_text(span)
    return FRONTMATTER.sub("", shown_text).strip() or shown_text


def _should_join(span: str, next_piece: str) -> bool:
    """Return whether a span is too short to stand alone, and has room for the next piece."""
    body = FRONTMATTER.sub("", span)
    return len(body) < _MIN_SPAN_CHARACTERS and len(span) + len(next_piece) < _MAX_JOINED_CHARACTERS


def _split_at_headings(text: str) -> Iterator[str]:
    """Yield a Markdown text's sections. A `#` line inside a code fence is not a heading."""
    start = 0
    open_fence = None
    for match in _HEADING_OR_FENCE.finditer(text):
        fence = match["fence"]
        if open_fence:
            if fence == open_fence:
                open_fence = None
        elif fence:
            open_fence = fence
        else:
            yield text[start : match.start()]
            start = match.start()
    yield text[start:]


def _split_long_section(section: str) -> Iterator[str]:
    """Yield a section in stripped pieces of at most `_MAX_PIECE_CHARACTERS`."""
    start = 0
    while len(section) - start > _MAX_PIECE_CHARACTERS:
        end = _find_piece_end(section, start)
        yield section[start:end].strip()
        start = end
    yield section[start:].strip()


def _find_piece_end(section: str, start: int) -> int:
    """Return where the piece that begins at `start` ends: at the best separator in its second half, if there is one."""
    earliest_end = start + _MAX_PIECE_CHARACTERS // 2
    latest_end = start + _MAX_PIECE_CHARACTERS
    for separator in _SEPARATORS:
        position = section.rfind(separator, earliest_end, latest_end)
        if position != -1:
            return position + 1
    return latest_end
