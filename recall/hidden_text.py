"""Finds the parts of a Markdown page that its readers never see as text: comments, and the source of diagrams."""

import re
from collections.abc import Iterator

_DIAGRAM_LANGUAGES = frozenset(
    {"mermaid", "plantuml", "puml", "dot", "graphviz", "d2", "tikz", "excalidraw", "compressed-json"}
)
_COMMENT_ENDS = {"%%": "%%", "<!--": "-->"}
# Inline code is matched only so that it is skipped, since a comment mark in code is text.
_OPENING = re.compile(
    r"^[ \t>]*+(?P<fence>`{3,}+(?![^\n`]*+`)|~{3,}+)[ \t]*+(?P<language>[\w-]*+)|`[^`\n]*+`|(?P<comment>%%|<!--)",
    re.MULTILINE,
)
_CLOSING_FENCE = re.compile(r"^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)[ \t\r]*+$", re.MULTILINE)


def find_hidden_ranges(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each comment and diagram, in order. A comment that is never closed is text."""
    unclosed_marks = set()
    position = 0
    while opening := _OPENING.search(text, position):
        position = opening.end()
        mark = opening["comment"]
        if opening["fence"]:
            position = _find_fence_end(text, opening)
            if opening["language"].lower() in _DIAGRAM_LANGUAGES:
                yield opening.start(), position
        elif mark and mark not in unclosed_marks:
            end = text.find(_COMMENT_ENDS[mark], position)
            if end == -1:
                unclosed_marks.add(mark)
                continue
            position = end + len(_COMMENT_ENDS[mark])
            yield opening.start(), position


def replace_hidden_text(text: str, replacement: str = "") -> tuple[str, list[str]]:
    """Return a text with each comment and diagram replaced, and what was taken out."""
    shown_parts = []
    hidden_parts = []
    position = 0
    for start, end in find_hidden_ranges(text):
        shown_parts.append(text[position:start])
        hidden_parts.append(text[start:end])
        position = end
    return replacement.join([*shown_parts, text[position:]]), hidden_parts


def _find_fence_end(text: str, opening: re.Match[str]) -> int:
    """Return where a fenced block ends, which is the end of the text if no fence closes it."""
    for closing in _CLOSING_FENCE.finditer(text, opening.end()):
        if closing["fence"].startswith(opening["fence"]):
            return closing.end()
    return len(text)
