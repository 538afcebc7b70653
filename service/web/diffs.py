"""Turns the hunks of a unified diff into numbered rows, with the words that changed marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

import regex

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_WORD = regex.compile(r"(?V1)[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+|[ \t]+|\X")
# Comparing is quadratic, so past these many pairs of words the rest of a diff is shown by line.
_MOST_PAIRS, _ALIKE = 4_000_000, 0.4


@dataclass
class Row:
    """`pieces` are its text in runs, each with whether it changed."""

    kind: Literal["same", "added", "removed", "gap"]
    text: str = ""
    old: int | None = None
    new: int | None = None
    pieces: list[tuple[bool, str]] = field(default_factory=list)


def rows(diff: str) -> list[Row]:
    found, pairs = list(_lines(diff)), 0
    for row in found:
        row.pieces = [(False, row.text)]
    for changed, group in groupby(found, lambda row: row.kind in ("added", "removed")):
        run = list(group)
        sides = [[row for row in run if row.kind == kind] for kind in ("removed", "added")]
        old, new = ([(row, word) for row in side for word in _WORD.findall(row.text)] for side in sides)
        if changed and old and new and (pairs := pairs + len(old) * len(new)) <= _MOST_PAIRS:
            _mark(old, new)
    return found


def size(diff: str) -> tuple[int, int]:
    """How many lines are added, and how many removed."""
    return diff.count("\n+"), diff.count("\n-")


def _lines(diff: str) -> Iterator[Row]:
    old = new = 0
    for line in diff.split("\n"):
        sign, text = line[:1], line[1:].removesuffix("\r")
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            if max(old, new) > 1:
                yield Row("gap")
        elif sign == "+":
            yield Row("added", text, new=new)
        elif sign == "-":
            yield Row("removed", text, old=old)
        elif sign == " ":
            yield Row("same", text, old, new)
        old, new = old + (sign in ("-", " ")), new + (sign in ("+", " "))


def _mark(old: Sequence[tuple[Row, str]], new: Sequence[tuple[Row, str]]) -> None:
    """Text that was rewritten altogether reads better without marks."""
    blocks = SequenceMatcher(None, [word for _, word in old], [word for _, word in new]).get_matching_blocks()
    blocks = [block for block in blocks if any(word.strip() for _, word in old[block.a : block.a + block.size])]
    if sum(block.size for block in blocks) < _ALIKE * min(len(old), len(new)):
        return
    for side, words in enumerate((old, new)):
        kept = {block[side] + offset for block in blocks for offset in range(block.size)}
        for row, _ in words:
            row.pieces = []
        for at, (row, word) in enumerate(words):
            earlier = row.pieces.pop()[1] if row.pieces and row.pieces[-1][0] == (at not in kept) else ""
            row.pieces.append((at not in kept, earlier + word))
