"""Prints results. Stored text may come from anyone's agent, so it never gets to control the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    print(inert(text).encode(stream.encoding, "backslashreplace").decode(stream.encoding), file=stream)


def say_json(value: object) -> None:
    print(json.dumps(value))


def say_exactly(text: str) -> None:
    """The stored bytes for a file or a pipe, and their inert form for a terminal."""
    if sys.stdout.isatty():
        say(text.removesuffix("\n"))
    else:
        sys.stdout.buffer.write(text.encode())


def table(rows: Iterable[Sequence[str]]) -> str:
    cells = [[inert(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
