"""Represents a proposal as its author's words and their positions, which can be stored without the team's page."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from core.sequences import BoundedMatcher, StepBudget
from nodes.text_search import TextSearch

# Part of an edit's new text: the author's own words, or the start and end offsets of a line copied from the page.
Fragment = str | Sequence[int]
# The start and end offsets of the replaced text in the page, and the fragments that replace it. Edits are stored as
# JSON arrays and come back as lists, so this is a plain tuple that is only ever unpacked.
Edit = tuple[int, int, Sequence[Fragment]]

# An exact comparison takes up to the square of this many steps, so longer texts use difflib's faster heuristic.
_MAX_TOKENS_COMPARED_EXACTLY = 2000
# A shorter line that the page also has is as likely to have been typed as copied.
_MIN_COPIED_LINE_CHARS = 12
_LINE_BREAK_PATTERN = r"(?:(?<!\s)[^\S\n]++)?\n\s*"
_ELLIPSIS = "…"
_EDIT_SEPARATOR = f" {_ELLIPSIS} "


class _Replacement(NamedTuple):
    """New text for the characters from `start` to `end` of the page."""

    start: int
    end: int
    text: str


def compute_edits(page: str, proposed_page: str) -> list[Edit]:
    """Return the edits that make `proposed_page` from `page`, comparing first by line and then by word."""
    edits: list[Edit] = []
    old_lines = page.splitlines(keepends=True)
    new_lines = proposed_page.splitlines(keepends=True)
    budget = StepBudget()
    page_search = TextSearch(page)
    for block in _compare_tokens(old_lines, new_lines, 0, budget):
        old_words = _split_words(page[block.start : block.end])
        for replacement in _compare_tokens(old_words, _split_words(block.text), block.start, budget):
            lines_and_breaks = re.split(f"({_LINE_BREAK_PATTERN})", replacement.text)
            fragments = [_build_fragment(page_search.find, text) for text in lines_and_breaks]
            edits.append((replacement.start, replacement.end, fragments))
    return edits


def apply_edits(page: str, edits: Sequence[Edit]) -> str:
    """Rebuild the proposed page from the page that the edits were computed for."""
    texts = []
    position = 0
    for start, end, fragments in edits:
        texts.append(page[position:start])
        for fragment in fragments:
            if isinstance(fragment, str):
                texts.append(fragment)
            else:
                copy_start, copy_end = fragment
                texts.append(page[copy_start:copy_end])
        position = end
    texts.append(page[position:])
    return "".join(texts)


def extract_author_words(edits: Sequence[Edit]) -> str:
    """Return the words that the author added, with an ellipsis between edits and in place of each copied line."""
    texts = []
    for _, _, fragments in edits:
        text = _elide_copied_lines(fragments).strip()
        if text:
            texts.append(text)
    return _EDIT_SEPARATOR.join(texts)


def remove_team_text(author_words: str, team_text: str) -> str:
    """Return a result of `extract_author_words` with an ellipsis in place of each line that `team_text` contains."""
    lines_and_separators = re.split(f"({_LINE_BREAK_PATTERN}|{_EDIT_SEPARATOR})", author_words)
    return _elide_copied_lines([_build_fragment(team_text.find, text) for text in lines_and_separators])


def _elide_copied_lines(fragments: Sequence[Fragment]) -> str:
    """Join fragments into one text, with an ellipsis in place of each copied line."""
    text = ""
    for fragment in fragments:
        text += fragment if isinstance(fragment, str) else _ELLIPSIS
    return text


def _build_fragment(find_in_page: Callable[[str], int], line: str) -> Fragment:
    """Return the line's offsets in the page if it seems to be copied from there, and otherwise the line itself."""
    if len(line.strip()) < _MIN_COPIED_LINE_CHARS:
        return line
    start = find_in_page(line)
    if start < 0:
        return line
    return (start, start + len(line))


def _split_words(text: str) -> list[str]:
    """Split a text, without losing any of it, into words with their trailing spaces and other whitespace characters."""
    return re.findall(r"\S+[ \t]*|\s", text)


def _compare_tokens(
    old_tokens: list[str], new_tokens: list[str], offset: int, budget: StepBudget
) -> Iterator[_Replacement]:
    """Yield the replacements that make the new lines or words from the old, which start at `offset` in the page."""
    token_offsets = list(accumulate(map(len, old_tokens), initial=offset))
    matcher = BoundedMatcher(old_tokens, new_tokens, budget, autojunk=len(new_tokens) > _MAX_TOKENS_COMPARED_EXACTLY)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield _Replacement(token_offsets[old_start], token_offsets[old_end], "".join(new_tokens[new_start:new_end]))
