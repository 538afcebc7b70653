"""Converts the hunks of a unified diff into numbered rows, with the words that changed marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

import regex

_HUNK_HEADER = re.compile(r"@@ -(?P<old_start>\d++)\S* \+(?P<new_start>\d+)")
_HEADER_AND_CONTEXT = re.compile(r"@@ -\S+ \+(?P<new_start>\d++).*\n(?P<context>(?: .*\n)*)")
# A word, a run of spaces, or any other single character. Chinese and Japanese are compared by character.
_WORD = regex.compile(r"(?V1)[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+|[ \t]+|\X")
# Comparing is quadratic, so past this many pairs of words the rest of a diff is shown without marks.
_MAX_WORD_PAIRS = 4_000_000
# Text that keeps a smaller share of its words was rewritten altogether, and reads better without marks.
_MIN_SHARE_OF_WORDS_KEPT = 0.4


class Segment(NamedTuple):
    """A run of a row's text that either changed or stayed the same."""

    changed: bool
    text: str


@dataclass
class Row:
    """One line of a diff, or a gap where unchanged lines are left out. Its segments add up to its text."""

    kind: Literal["same", "added", "removed", "gap"]
    text: str = ""
    old_line: int | None = None
    new_line: int | None = None
    segments: list[Segment] = field(default_factory=list)


class _Word(NamedTuple):
    """A word, with the row that holds it."""

    row: Row
    text: str


def build_rows(diff: str) -> list[Row]:
    """Return a diff's rows, marking the changed words wherever added lines replace removed lines."""
    rows = list(_parse_rows(diff))
    for row in rows:
        row.segments = [Segment(changed=False, text=row.text)]
    word_pairs = 0
    for is_change, group in groupby(rows, lambda row: row.kind in ("added", "removed")):
        if not is_change:
            continue
        changed_rows = list(group)
        old_words = _split_into_words(changed_rows, "removed")
        new_words = _split_into_words(changed_rows, "added")
        word_pairs += len(old_words) * len(new_words)
        if old_words and new_words and word_pairs <= _MAX_WORD_PAIRS:
            _mark_changed_words(old_words, new_words)
    return rows


def count_changed_lines(diff: str) -> tuple[int, int]:
    """Return how many lines a diff adds, and how many it removes."""
    return diff.count("\n+"), diff.count("\n-")


def find_first_changed_line(diff: str) -> int:
    """Return the number, in the new text, of the first line that a diff changes. For an empty diff, return 1."""
    hunk = _HEADER_AND_CONTEXT.match(diff)
    if not hunk:
        return 1
    return int(hunk["new_start"]) + hunk["context"].count("\n")


def _parse_rows(diff: str) -> Iterator[Row]:
    """Yield a numbered row for each line of a diff, and a gap before each hunk that starts after line 1."""
    old_line = 0
    new_line = 0
    for line in diff.split("\n"):
        header = _HUNK_HEADER.match(line)
        text = line[1:].removesuffix("\r")
        if header:
            old_line = int(header["old_start"])
            new_line = int(header["new_start"])
            if max(old_line, new_line) > 1:
                yield Row("gap")
        elif line.startswith("+"):
            yield Row("added", text, new_line=new_line)
            new_line += 1
        elif line.startswith("-"):
            yield Row("removed", text, old_line=old_line)
            old_line += 1
        elif line.startswith(" "):
            yield Row("same", text, old_line=old_line, new_line=new_line)
            old_line += 1
            new_line += 1


def _split_into_words(rows: Sequence[Row], kind: Literal["added", "removed"]) -> list[_Word]:
    """Return the words of the rows of one kind, in order."""
    words = []
    for row in rows:
        if row.kind == kind:
            for text in _WORD.findall(row.text):
                words.append(_Word(row, text))
    return words


def _mark_changed_words(old_words: Sequence[_Word], new_words: Sequence[_Word]) -> None:
    """Split the words' rows into changed and unchanged segments, unless too few words are kept."""
    old_texts = [word.text for word in old_words]
    new_texts = [word.text for word in new_words]
    kept_old_indexes: set[int] = set()
    kept_new_indexes: set[int] = set()
    for old_start, new_start, length in SequenceMatcher(None, old_texts, new_texts).get_matching_blocks():
        # A match of spaces alone would only break a change into pieces.
        if "".join(old_texts[old_start : old_start + length]).strip():
            kept_old_indexes.update(range(old_start, old_start + length))
            kept_new_indexes.update(range(new_start, new_start + length))
    if len(kept_old_indexes) < _MIN_SHARE_OF_WORDS_KEPT * min(len(old_words), len(new_words)):
        return
    _rebuild_segments(old_words, kept_old_indexes)
    _rebuild_segments(new_words, kept_new_indexes)


def _rebuild_segments(words: Sequence[_Word], kept_indexes: set[int]) -> None:
    """Replace the segments of the words' rows, joining neighbouring words that both changed or both stayed."""
    for word in words:
        word.row.segments = []
    for index, word in enumerate(words):
        changed = index not in kept_indexes
        segments = word.row.segments
        if segments and segments[-1].changed == changed:
            segments[-1] = Segment(changed, segments[-1].text + word.text)
        else:
            segments.append(Segment(changed, word.text))
