"""Finds the values in an English sentence that a decision can change: amounts, schedules, times and channels."""

import re
from dataclasses import dataclass

from llm.numbers import write_in_digits
from recall.terms import STOP_WORDS, content_terms

_NUMBER = (
    r"\d{1,9}(?:[.,]\d{1,3})?|(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)(?:-[a-z]{3,5})?"
    r"|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fourteen|fifteen"
)
_PERIOD = r"second|minute|hour|day|night|week|fortnight|month|quarter|year"
# The name of each alternative is a kind of value. A count is of the word that follows it.
_VALUE = re.compile(
    r"(?<![\w.:/#-])(?:(?P<channel>#[a-z][\w-]{1,80}+)"
    r"|(?P<time>\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d?:\d\d)"
    r"|(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day)s?"
    r"|(?P<schedule>hourly|daily|nightly|weekly|fortnightly|monthly|quarterly|annually|yearly"
    rf"|(?:every|once an?) (?:(?:{_NUMBER}) )?(?:{_PERIOD})s?)"
    rf"|(?P<number>{_NUMBER})(?:(?P<percentage> ?%)|(?P<size> ?[kmgt](?:i?b|i)?)"
    rf"|[ -](?P<duration>(?:{_PERIOD})s?)|[ ](?P<count>[a-z]{{3,30}}s)))(?![\w/-])",
    re.IGNORECASE,
)
_KINDS = ("channel", "time", "weekday", "schedule", "percentage", "size", "duration", "count")
_SCHEDULE_SYNONYMS = {
    "hourly": "every hour",
    "daily": "every day",
    "nightly": "every night",
    "weekly": "every week",
    "fortnightly": "every 2 weeks",
    "monthly": "every month",
    "quarterly": "every quarter",
    "annually": "every year",
    "yearly": "every year",
}


@dataclass(frozen=True)
class Value:
    """A value in a sentence.

    Attributes:
        kind: What the value measures. Only values of one kind can take each other's place.
        key: The value without its spelling, so that "two weeks" and "2-week" are equal.
    """

    kind: str
    key: str
    text: str
    start: int
    end: int


def find_values(sentence: str) -> list[Value]:
    """Return a sentence's values, in order."""
    values = []
    for match in _VALUE.finditer(sentence):
        kind = next(kind for kind in _KINDS if match[kind])
        if kind == "count":
            if match[kind].lower() in STOP_WORDS:
                continue
            kind = f"count of {content_terms(match[kind])[0]}"
        end = match.end("weekday") if kind == "weekday" else match.end()
        text = sentence[match.start() : end]
        values.append(Value(kind, _make_key(kind, text), text, match.start(), end))
    return values


def write_like(new: Value, old: Value) -> str:
    """Return a new value in the form of the one that it replaces, such as "three-week" for "two-week"."""
    text = new.text
    if new.kind == "duration":
        number, unit = _split_duration(new.text)
        unit = unit.removesuffix("s")
        is_adjective = old.text.rstrip("abcdefghijklmnopqrstuvwxyz").endswith("-")
        plural = "" if number.lower() in ("1", "one") else "s"
        text = f"{number}-{unit}" if is_adjective else f"{number} {unit}{plural}"
    return text[0].upper() + text[1:] if old.text[0].isupper() and new.kind != "name" else text


def _split_duration(text: str) -> tuple[str, str]:
    """Return a duration's number and its unit."""
    position = max(text.rfind(" "), text.rfind("-"))
    return text[:position], text[position + 1 :]


def _make_key(kind: str, text: str) -> str:
    """Return a value in lower case and digits, without spaces or a plural."""
    text = text.lower()
    if kind == "channel":
        return text
    if kind == "duration":
        text = " ".join(_split_duration(text))
    text = re.sub(r"^once an? ", "every ", _SCHEDULE_SYNONYMS.get(text, text))
    return write_in_digits(text).replace(" ", "").removesuffix("s")
