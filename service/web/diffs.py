"""Turns the hunks of a unified diff into numbered rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


@dataclass(frozen=True)
class Row:
    kind: Literal["same", "added", "removed", "gap"]
    text: str = ""
    old: int | None = None
    new: int | None = None


def rows(diff: str) -> Iterator[Row]:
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


def size(diff: str) -> tuple[int, int]:
    """How many lines are added, and how many removed."""
    return diff.count("\n+"), diff.count("\n-")
