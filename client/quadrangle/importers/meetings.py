"""What a meeting's names and text say of when it began, and of whether it was between two people."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import cast

from dateutil import parser

_STATED = re.compile(r"^\W{0,4}(date|when|time)\W{0,2}:(.*)", re.IGNORECASE | re.MULTILINE)
_MOMENT = re.compile(
    r"(?P<gmt>GMT)?(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)(?:(?:[T ,_-]|at)+(\d\d?)"
    r"(?:[:._-]?(\d\d)(?:[:._-]?(\d\d))?(?!\d)|(?= ?[ap]m\b)) ?([ap]m\b)? ?(Z\b|UTC|GMT|[+-]\d\d:\d\d)?)?",
    re.IGNORECASE,
)
_IN_WORDS = re.compile(
    r"(?:[a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,?|\d\d? [a-z]{3,9}\.?) (?:19|20)\d\d"
    r"(?:(?:,| at)? +\d\d?:\d\d(?: ?[ap]m)?)?",
    re.IGNORECASE,
)
_ONE_TO_ONE = re.compile(r"(?<![\d.:])1(?:[:_-]|[ -]?(?:on|to)[ -]?)1(?![\d:]|\.\d)|one[ _-](?:on|to)[ _-]one", re.I)
_ATTENDEES = re.compile(
    r"^\W{0,4}(?:attendees|participants|present)\W{0,2}(?::\**|$)(.*(?:\n+ *[-*+] .*)*)", re.IGNORECASE | re.MULTILINE
)


def stated_dates(notes: str) -> list[str]:
    """A `Date:` line with its `Time:` line, and then the first line, which is usually a title."""
    lines = {name.lower(): value.strip(" *\"'") for name, value in reversed(_STATED.findall(notes[:2000]))}
    date = f"{lines.get('date') or lines.get('when', '')} {lines.get('time', '')}"
    return [date, next((line for line in notes.split("\n", 50) if line.strip() and ": " not in line), "")[:300]]


def moment_in(text: str) -> datetime | None:
    """Zoom names a recording for its start in GMT. A day without a time is taken at noon."""
    for found in _MOMENT.finditer(text):
        gmt, year, month, day, hour, minute, second, half, offset = found.groups()
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 12)
        with suppress(ValueError):
            clock = f"{hours:02}:{minute or '00'}:{second or '00'}{offset if offset and ':' in offset else ''}"
            moment = datetime.fromisoformat(f"{year}-{month}-{day}T{clock}")
            return moment.replace(tzinfo=UTC) if gmt or (offset and offset.isalpha()) else moment
    for words in _IN_WORDS.findall(text):
        with suppress(ValueError):
            return cast(datetime, parser.parse(words if ":" in words else f"{words} 12:00"))
    return None


def is_named_one_to_one(name: str) -> bool:
    return _ONE_TO_ONE.search(re.sub(r"\d{4}-\d\d?-\d\d?", " ", name)) is not None


def attendees_in(notes: str) -> int:
    """How many a list of them names. With semicolons or bullets, a comma is part of a name."""
    listed = found[1] if (found := _ATTENDEES.search(notes)) else ""
    names = re.split(r"[;\n]" if re.search(r"[;\n]", listed) else r"[,&]|\band\b", re.sub(r"\(.*?\)", "", listed))
    return sum(re.search(r"\w", name) is not None for name in names)
