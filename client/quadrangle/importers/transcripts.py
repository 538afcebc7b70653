"""A transcript or a page of notes becomes a meeting: events with the source `transcript` that share a session."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

from quadrangle.events import digest, events_of, is_marked_private, label
from quadrangle.importers import speech
from quadrangle.importers.records import Bad, Job, Note, Record, events, modified
from quadrangle.importers.speech import Turn

_FRONTMATTER = re.compile(r"\A---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_PRIVATE_PROPERTY = re.compile(
    r"^private: *[\"']?(?:true|yes|on)|^tags?:.*(?:\n[ -].*)*?\b(?:private|1on1)\b", re.I | re.M
)
_ONE_TO_ONE = re.compile(r"(?<![\d:-])1(?::|-?on-?|-?to-?)1(?![\d:])|one[ -](?:on|to)[ -]one", re.IGNORECASE)
_ATTENDEES = re.compile(r"^\W{0,4}(?:attendees|participants|present)\W{0,2}:\**(.*(?:\n *- .*)*)", re.I | re.M)
_STATED_DATE = re.compile(r"^\W{0,4}(?:date|when)\W{0,2}:(.*)|\A\s*# (.*)", re.IGNORECASE | re.MULTILINE)
_MOMENT = re.compile(
    r"(?P<gmt>GMT)?(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)"
    r"(?:[T _-]+(\d\d?)[:._-]?(\d\d)(?:[:._-]?(\d\d))?(?!\d) ?(?P<half>[AaPp][Mm]\b)?(?P<offset>Z|[+-]\d\d:\d\d)?)?"
)
_UNDATED = Note("Meetings dated by their file's time (--at, or a date in the name, says when one began)")
_TWO_PEOPLE = Note(
    "Meetings kept private, as they may be between two people (--no-private shares them with all agents)"
)
_LATEST_OFFSET = 5 * 3600


def read(path: Path, job: Job) -> Iterator[Record]:
    text = job.text_of(path)
    properties = found[0] if (found := _FRONTMATTER.match(text)) else ""
    captioned = speech.has_cues(text)
    if captioned:
        turns, unreadable = speech.from_captions(text)
        yield from (Bad(f"{path}:{cue.line}", "It is not a cue: its times cannot be read.") for cue in unreadable)
    else:
        turns = speech.from_notes("\n" * properties.count("\n") + text.removeprefix(properties))
    if not turns:
        return
    stated = [" ".join(each) for each in ([] if captioned else _STATED_DATE.findall(text[:2000]))]
    start = job.at or next(filter(None, map(_moment_in, (*stated, path.stem, path.parent.name))), None)
    yield from [] if start else [_UNDATED]
    marked = is_marked_private(text) or _PRIVATE_PROPERTY.search(properties) is not None
    intimate = _ONE_TO_ONE.search(" ".join([path.stem, *stated])) is not None or _two_people(text, turns, captioned)
    yield from [_TWO_PEOPLE] if intimate and job.private is None else []
    yield from _meeting(path, turns, job.aware(start or modified(path)), marked or job.is_private(intimate))


def _meeting(path: Path, turns: list[Turn], start: datetime, private: bool) -> Iterator[Record]:
    """A turn is known again by its file, which may have grown, or by the whole text, which may have been copied."""
    this_file = digest(path.resolve(), turns[0].speaker, turns[0].seconds, turns[0].text[:20])
    this_text = digest(*(f"{turn.speaker} {turn.text}" for turn in turns))
    title, said, at = label(path.stem)[:200], Counter[str](), start
    by_the_clock = next((turn.seconds for turn in turns if turn.seconds is not None), 0) > _LATEST_OFFSET
    zero = datetime.combine(start.date(), time(), start.tzinfo) if by_the_clock else start
    for number, turn in enumerate(turns):
        said[words := digest(turn.speaker, turn.text)] += 1
        at = at if turn.seconds is None else zero + timedelta(seconds=turn.seconds)
        made = events_of(
            turn.text,
            [f"transcript:{digest(this_file, words, said[words])}", f"transcript:{digest(this_text, number)}"],
            private=private,
            at=at.isoformat(),
            source="transcript",
            actor=turn.speaker and label(turn.speaker),
            session=f"{title} {this_file[:8]}",
            data={"title": title},
        )
        yield from events(f"{path}:{turn.line}", made)


def _two_people(text: str, turns: list[Turn], captioned: bool) -> bool:
    """Captions that name nobody could be of anything, so they count."""
    if not captioned and (listed := _ATTENDEES.search(text)):
        return len([name for name in re.split(r"[,;&\n]|\band\b", listed[1]) if re.search(r"\w", name)]) == 2
    speakers = {turn.speaker for turn in turns} - {None}
    return len(speakers) == 2 or (captioned and not speakers)


def _moment_in(text: str) -> datetime | None:
    """Zoom names a recording for its start in GMT. A day without a time is taken at noon."""
    for found in _MOMENT.finditer(text):
        _, year, month, day, hour, minute, second, half, offset = found.groups()
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 12)
        with suppress(ValueError):
            clock = f"{hours:02}:{minute or '00'}:{second or '00'}{offset or ''}"
            moment = datetime.fromisoformat(f"{year}-{month}-{day}T{clock}")
            return moment.replace(tzinfo=UTC) if found["gmt"] else moment
    return None
