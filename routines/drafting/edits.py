"""Edits of a page as spans of its text, which leave every other character as it is. Nothing here does I/O."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from recall.terms import content_terms
from vaults import properties

_LINE = re.compile(r"[^\n]{1,1000}\n?")
_MAX_BLOCK_CHARS = 1000


class Span(NamedTuple):
    """A part of a page, by its offsets."""

    start: int
    end: int


class Edit(NamedTuple):
    """New text for a part of a page."""

    start: int
    end: int
    text: str


def apply_edits(page: str, edits: Iterable[Edit]) -> str:
    """Return the page with edits that do not overlap."""
    for edit in sorted(edits, reverse=True):
        page = page[: edit.start] + edit.text + page[edit.end :]
    return page


def find_body_start(page: str) -> int:
    """Return the offset at which a page's properties end."""
    _, body = properties.split_frontmatter(page)
    return len(page) - len(body)


def choose_excerpts(page: str, terms: set[str], max_chars: int) -> list[Span]:
    """Return a page's body if that fits, and otherwise the paragraphs with the rarest of the terms, in page order."""
    body_start = find_body_start(page)
    if len(page) - body_start <= max_chars:
        return [Span(body_start, len(page))]
    blocks = _split_blocks(page, body_start)
    scores = _score_blocks(page, blocks, terms)
    chosen = []
    room = max_chars
    for number in sorted(range(len(blocks)), key=lambda number: -scores[number]):
        length = blocks[number].end - blocks[number].start
        if length <= room:
            chosen.append(number)
            room -= length

    excerpts: list[Span] = []
    previous = None
    for number in sorted(chosen):
        start = excerpts.pop().start if previous == number - 1 else blocks[number].start
        excerpts.append(Span(start, blocks[number].end))
        previous = number
    return excerpts


def _split_blocks(page: str, start: int) -> list[Span]:
    """Return a page's paragraphs. A long one, such as a table, is returned line by line."""
    paragraphs: list[list[Span]] = [[]]
    for line in _LINE.finditer(page, start):
        if paragraphs[-1] and paragraphs[-1][-1].end != line.start():
            paragraphs.append([])
        if line[0].strip():
            paragraphs[-1].append(Span(*line.span()))
    blocks = []
    for lines in filter(None, paragraphs):
        whole = Span(lines[0].start, lines[-1].end)
        blocks += [whole] if whole.end - whole.start <= _MAX_BLOCK_CHARS else lines
    return blocks


def _score_blocks(page: str, blocks: Sequence[Span], terms: set[str]) -> list[float]:
    """Score each block by the terms that it has, a rare term counting for more, and by half its neighbours' score."""
    found = [terms.intersection(content_terms(page[block.start : block.end])) for block in blocks]
    counts = {term: sum(term in block_terms for block_terms in found) for term in terms}
    own = [sum(1 / counts[term] for term in sorted(block_terms)) for block_terms in found]
    return [score + max(own[max(0, number - 1) : number + 2]) / 2 for number, score in enumerate(own)]
