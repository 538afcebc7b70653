"""A turn in a meeting, and how the label at the start of its text names the speaker."""

import re
from dataclasses import dataclass

_MAX_NAME_WORDS = 4
_CLOCK = r"(?P<clock>\d{1,2}:\d\d(?::\d\d)?)(?:[.,]\d+)?"
# A person's name, or the partly masked number of someone who joined by phone.
_NAME = r"(?P<name>[^\W\d_][^:*\[\]<>?!\n]{0,60}?|\+?\d[\d*]{6,14})"
_SPEAKER_LABELS = (
    # [00:01:05] Ada Park:    and    2030-03-11 14:03:00 From Ada Park to Everyone:
    re.compile(
        rf"[\[(]?(?:\d{{4}}-\d\d-\d\d )?{_CLOCK}[\])]?[ \t-]+(?:From +)?{_NAME}(?: +[Tt]o [^:]{{1,80}})? ?:(?:\s+|$)"
    ),
    # Ada Park (01:05):
    re.compile(rf"{_NAME} +[\[(]{_CLOCK}[\])]:?(?:\s+|$)"),
    # [Ada Park] 09:01:05
    re.compile(rf"\[{_NAME}\] +{_CLOCK}$"),
    # Ada Park   1:05
    re.compile(rf"{_NAME}(?: {{2,}}|\t){_CLOCK}$"),
    # Ada Park:
    re.compile(rf"{_NAME}:(?:\s+|$)"),
)
# The labels in notes that name no speaker, such as "Action items", or a single letter.
_NOT_A_SPEAKER = re.compile(
    r"(?i:(?:(?:the|key|open|next|action|due|follow.up) )?(?:action|agenda|answer|attendee|blocker|budget|context|cost"
    r"|date|deadline|decided|decision|due|duration|example|follow.up|goal|idea|important|issue|item|link|location"
    r"|meeting|next|note|outcome|owner|participant|plan|present|price|problem|question|reason|recording|reminder|result"
    r"|risk|salary|status|step|subject|summary|time|title|to.?do|topic|update|warning|when|where|why)s?)"
    r"(?: [a-z\d].*)?|[A-Za-z]"
)
# The words of a name that are written in lower case.
_NAME_PARTICLES = {"al", "bin", "da", "de", "del", "der", "di", "la", "van", "von"}


@dataclass(frozen=True)
class Turn:
    """One utterance in a meeting, or one paragraph of its notes.

    `seconds` is the time that the file gives: since the start of the meeting or, in some notes, since midnight.
    """

    line_number: int
    speaker: str | None
    text: str
    seconds: float | None = None


def extract_speaker(turn: Turn, *, strict: bool) -> Turn:
    """Move a speaker's label from the start of a turn's text to its `speaker`, or return the turn if it has no label.

    If `strict` is true, a label must be written like a name or end in a time.
    """
    for pattern in _SPEAKER_LABELS:
        match = pattern.match(turn.text)
        if match is None:
            continue
        name = match["name"].strip()
        if _NOT_A_SPEAKER.fullmatch(name):
            continue
        ends_in_time = match[0][-1].isdigit()
        if strict and not (ends_in_time or _looks_like_name(name)):
            continue
        seconds = turn.seconds
        clock = match.groupdict().get("clock")
        if seconds is None and clock:
            seconds = _parse_clock(clock)
        return Turn(turn.line_number, name, turn.text[match.end() :], seconds)
    return turn


def _looks_like_name(text: str) -> bool:
    """Return whether the text has few words and none in lower case, apart from particles and remarks in brackets."""
    words = [word for word in re.sub(r"\(.{0,200}\)", "", text).split() if word not in _NAME_PARTICLES]
    return len(words) <= _MAX_NAME_WORDS and not any(word[0].islower() for word in words)


def _parse_clock(clock: str) -> int:
    """Return the seconds in a time of the form MM:SS or HH:MM:SS."""
    seconds = 0
    for part in clock.split(":"):
        seconds = seconds * 60 + int(part)
    return seconds
