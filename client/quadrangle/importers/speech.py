"""Reads who said what from captions and from notes."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

_LONGEST_TURN, _PAUSE_SECONDS = 1000, 30
_TIMING = re.compile(r"^[ \t]*-?\d+:[\d:.,-]+ *--> *-?\d+:[\d:.,-]+.*$", re.MULTILINE)
_NEGATIVE = re.compile(r"(?<!\S)[\d:]*-\d[\d:.-]*")
_CLOCK = r"(?P<clock>\d{1,2}:\d\d(?::\d\d)?)(?:[.,]\d+)?"
_NAME = r"(?P<name>[^\W\d_][^:*\[\]<>?!\n]{0,60}?|\+?\d[\d*]{6,14})"
_LABELLED = [
    re.compile(pattern)
    for pattern in (
        rf"[\[(]?(?:\d{{4}}-\d\d-\d\d )?{_CLOCK}[\])]?[ \t-]+(?:From +)?{_NAME}(?: +[Tt]o [^:]{{1,80}})? ?:(?:\s+|$)",
        rf"{_NAME} +[\[(]{_CLOCK}[\])]:?(?:\s+|$)",
        rf"\[{_NAME}\] +{_CLOCK}$",
        rf"{_NAME}(?: {{2,}}|\t){_CLOCK}$",
        rf"{_NAME}:(?:\s+|$)",
    )
]
_NAME_ON_A_LINE = re.compile(r"(-->.*\n)([^\n:<>.?!]{1,60})\n(?=.)")
_BOLD_LABEL = re.compile(r"^(?:[-*+] +)?(?:\*\*(.{1,80}?)\*\*)?")
_NOT_A_SPEAKER = re.compile(
    r"(?i:(?:(?:the|key|open|next|action|due|follow.up) )?(?:action|agenda|answer|attendee|blocker|budget|context|cost"
    r"|date|deadline|decided|decision|due|duration|example|follow.up|goal|idea|important|issue|item|link|location"
    r"|meeting|next|note|outcome|owner|participant|plan|present|price|problem|question|reason|recording|reminder|result"
    r"|risk|salary|status|step|subject|summary|time|title|to.?do|topic|update|warning|when|where|why)s?)"
    r"(?: [a-z\d].*)?|[A-Za-z]"
)
_PARTICLES = {"al", "bin", "da", "de", "del", "der", "di", "la", "van", "von"}


@dataclass(frozen=True)
class Turn:
    """`seconds` is the time that the file gives: since the start, or in some notes since midnight."""

    line: int
    speaker: str | None
    text: str
    seconds: float | None = None


@dataclass(frozen=True)
class Unreadable:
    line: int


def has_cues(text: str) -> bool:
    return text.lstrip().startswith("WEBVTT") or _TIMING.search(text) is not None


def from_captions(text: str) -> tuple[list[Turn], list[Unreadable]]:
    """Teams names a speaker in a voice tag, and Zoom before a colon. A sentence that spans cues becomes one turn."""
    cues = list(_cues(text if text.lstrip().startswith("WEBVTT") else _with_voices(text)))
    turns = [cue for cue in cues if isinstance(cue, Turn)]
    if not any(turn.speaker for turn in turns):
        labelled = [_labelled(turn, strictly=False) for turn in turns]
        strictly = 5 * sum(turn.speaker is not None for turn in labelled) < 4 * len(turns)
        turns = [_labelled(turn, strictly=strictly) for turn in turns]
    joined: list[Turn] = []
    for turn in turns:
        if joined and _continues(joined[-1], turn):
            joined[-1] = replace(joined[-1], text=f"{joined[-1].text} {turn.text}")
        else:
            joined.append(turn)
    return joined, [cue for cue in cues if isinstance(cue, Unreadable)]


def from_notes(text: str) -> list[Turn]:
    """A line that names a speaker starts a turn. So does a paragraph, a heading or a list item, which is nobody's."""
    turns: list[Turn] = []
    is_open = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        turn = _labelled(Turn(number, None, _BOLD_LABEL.sub(r"\1", line, count=1)), strictly=True)
        if line and turns and not turn.speaker and _goes_on(turns[-1], line, is_open):
            turns[-1] = replace(turns[-1], text=f"{turns[-1].text}\n{line}".strip())
        elif line:
            turns.append(turn if turn.speaker else replace(turn, text=line))
        is_open = bool(line) and not re.match(r"#{1,6} ", line)
    return [turn for turn in turns if turn.text.strip(" -*_=")]


def _goes_on(turn: Turn, line: str, is_open: bool) -> bool:
    if re.match(r"#{1,6} ", line):
        return False
    return not turn.text or (is_open and not re.match(r"[-*+] |\d+\. |(?:\*\*)?\w[\w ]{0,20}:", line))


def _with_voices(text: str) -> str:
    """Teams' text form has no cue numbers, and the speaker on a line of its own."""
    return _NAME_ON_A_LINE.sub(r"\1<v \2>\n", text) if _TIMING.match(text.lstrip()) else text


def _cues(text: str) -> Iterator[Turn | Unreadable]:
    """The library drops what it cannot read without a word, so it gets one cue at a time, in the standard's form."""
    line = 1
    for block in re.split(r"(\n\s*\n)", text):
        timings = [] if block.lstrip().startswith(("NOTE", "STYLE", "REGION")) else list(_TIMING.finditer(block))
        for timing, end in zip(timings, [*(each.start() for each in timings[1:]), None], strict=False):
            said = block[timing.end() : end].strip()
            said = re.sub(r"\n\d+\Z", "", said) if end else said
            yield from _cue(line + block.count("\n", 0, timing.start()), timing[0], said)
        if not timings and block.strip() and not block.lstrip().startswith(("WEBVTT", "NOTE", "STYLE", "REGION")):
            yield Unreadable(line)
        line += block.count("\n")


def _cue(line: int, timing: str, said: str) -> Iterator[Turn | Unreadable]:
    timing = _NEGATIVE.sub("0:00.0", timing.replace(",", ".").replace("-->", " --> "))
    timing = re.sub(r"(:\d+)(?=\s|$)", r"\1.0", timing)
    escaped = re.sub(
        r"<(?!/?(?:(?:v|font|lang)\b[^<>]*|(?:[cibu]|ruby|rt)(?:\.[\w.-]*)?)>|[\d:.]+>)",
        "&lt;",
        said.replace("-->", "--&gt;"),
    )
    for voiced in filter(str.strip, re.split(r"(?=<v[ .])", escaped)):
        try:
            [caption] = webvtt.from_string(f"WEBVTT\n\n{timing}\n{voiced.strip()}\n").captions
        except (ValueError, MalformedCaptionError, MalformedFileError):
            yield Unreadable(line)
            continue
        start = caption.start_time
        speaker, words = (" ".join(html.unescape(part or "").split()) for part in (caption.voice, caption.text))
        if words:
            yield Turn(line, speaker or None, words, start.in_seconds() + start.milliseconds / 1000)


def _labelled(turn: Turn, *, strictly: bool) -> Turn:
    """A label must be written like a name, unless nearly every cue has one or a time follows it."""
    for found in filter(None, (pattern.match(turn.text) for pattern in _LABELLED)):
        name = found["name"].strip()
        words = [word for word in re.sub(r"\(.*\)", "", name).split() if word not in _PARTICLES]
        like_a_name = len(words) <= 4 and not any(word[0].islower() for word in words)
        if not _NOT_A_SPEAKER.fullmatch(name) and (like_a_name or not strictly or found[0][-1].isdigit()):
            clock = found.groupdict().get("clock")
            seconds = sum(int(part) * 60**power for power, part in enumerate(clock.split(":")[::-1])) if clock else None
            return Turn(turn.line, name, turn.text[found.end() :], seconds if turn.seconds is None else turn.seconds)
    return turn


def _continues(earlier: Turn, turn: Turn) -> bool:
    soon = (turn.seconds or 0) - (earlier.seconds or 0) < _PAUSE_SECONDS
    unfinished = not re.search(r"[.!?…。]['\"”)]?$", earlier.text) and len(earlier.text) < _LONGEST_TURN
    return soon and unfinished and turn.speaker == earlier.speaker
