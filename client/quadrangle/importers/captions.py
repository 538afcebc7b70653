"""Parses WebVTT and SRT captions into turns."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from quadrangle.events import collapse_whitespace
from quadrangle.importers.turns import Turn, extract_speaker

_MAX_MERGED_TURN_CHARACTERS = 1000
_MAX_MERGED_TURN_SECONDS = 30
# If at least this share of the cues starts with a label, the labels are speakers even where they are unlike names.
_MIN_LABELLED_PERCENT = 80
_TIMING_LINE = re.compile(r"^[ \t]*-?\d+:[\d:.,-]+ *--> *-?\d+:[\d:.,-]+.*$", re.MULTILINE)
_NEGATIVE_TIME = re.compile(r"(?<!\S)[\d:]*-\d[\d:.-]*")
_SPEAKER_LINE_AFTER_TIMING = re.compile(r"(-->.{0,500}\n)([^\n:<>.?!]{1,60})\n(?=.)")
# A "<" that opens neither a WebVTT tag nor a timestamp.
_LITERAL_LESS_THAN = re.compile(r"<(?!/?(?:(?:v|font|lang)\b[^<>]*|(?:[cibu]|ruby|rt)(?:\.[\w.-]*)?)>|[\d:.]+>)")
_SENTENCE_END = re.compile(r"[.!?…。]['\"”)]?$")


class ParsedCaptions(NamedTuple):
    """The turns in a captions file, and the line number of each cue that could not be read."""

    turns: list[Turn]
    unreadable_lines: list[int]


class _Cue(NamedTuple):
    """One cue as the file has it. `timing` is None for a block of text that has no timing line."""

    line_number: int
    timing: str | None
    text: str


def has_cues(text: str) -> bool:
    """Return whether a text is captions, and not notes."""
    return _has_webvtt_header(text) or _TIMING_LINE.search(text) is not None


def parse_captions(text: str) -> ParsedCaptions:
    """Parse captions into turns. A sentence that spans cues becomes one turn.

    Teams names the speaker in a voice tag, and Zoom before a colon.
    """
    if not _has_webvtt_header(text) and _TIMING_LINE.match(text.lstrip()):
        # Teams' text form has no cue numbers, and has the speaker on a line of its own.
        text = _SPEAKER_LINE_AFTER_TIMING.sub(r"\1<v \2>\n", text)
    turns = []
    unreadable_lines = []
    for cue in _split_cues(text):
        for turn in _parse_cue(cue):
            if turn is None:
                unreadable_lines.append(cue.line_number)
            else:
                turns.append(turn)
    if not any(turn.speaker for turn in turns):
        turns = _extract_speakers(turns)
    return ParsedCaptions(_merge_sentences(turns), unreadable_lines)


def _has_webvtt_header(text: str) -> bool:
    """Return whether a text starts with WebVTT's header."""
    return text.lstrip().startswith("WEBVTT")


def _split_cues(text: str) -> Iterator[_Cue]:
    """Yield each cue in the captions, skipping the header, comments, styles and regions."""
    line_number = 1
    # The blank lines between blocks are kept as blocks of their own, so that every line is counted.
    for block in re.split(r"(\n\s*\n)", text):
        if block.strip() and not block.lstrip().startswith(("NOTE", "STYLE", "REGION")):
            yield from _split_block(block, line_number)
        line_number += block.count("\n")


def _split_block(block: str, first_line_number: int) -> Iterator[_Cue]:
    """Yield the cues in a block of lines, which has several if the file lacks blank lines between its cues."""
    timings = list(_TIMING_LINE.finditer(block))
    if not timings and not _has_webvtt_header(block):
        yield _Cue(first_line_number, None, block)
    for index, timing in enumerate(timings):
        if index + 1 < len(timings):
            cue_text = block[timing.end() : timings[index + 1].start()].strip()
            # A last line of digits is the next cue's number.
            cue_text = re.sub(r"\n\d+\Z", "", cue_text)
        else:
            cue_text = block[timing.end() :].strip()
        yield _Cue(first_line_number + block.count("\n", 0, timing.start()), timing[0], cue_text)


def _parse_cue(cue: _Cue) -> Iterator[Turn | None]:
    """Yield a turn for each voice in a cue that says something, and None for each part that cannot be read.

    The library silently drops what it cannot read, so it is given one voice at a time, in the standard's form.
    """
    if cue.timing is None:
        yield None
        return
    timing = _normalize_timing(cue.timing)
    escaped_text = _LITERAL_LESS_THAN.sub("&lt;", cue.text.replace("-->", "--&gt;"))
    for voice_text in re.split(r"(?=<v[ .])", escaped_text):
        if not voice_text.strip():
            continue
        try:
            [caption] = webvtt.from_string(f"WEBVTT\n\n{timing}\n{voice_text.strip()}\n").captions
        except (ValueError, MalformedCaptionError, MalformedFileError):
            yield None
            continue
        speaker = collapse_whitespace(html.unescape(caption.voice or ""))
        text = collapse_whitespace(html.unescape(caption.text or ""))
        if text:
            seconds = caption.start_time.in_seconds() + caption.start_time.milliseconds / 1000
            yield Turn(cue.line_number, speaker or None, text, seconds)


def _normalize_timing(timing: str) -> str:
    """Rewrite a timing line in WebVTT's form: with decimal points, a fraction in each time, and no negative time."""
    timing = timing.replace(",", ".").replace("-->", " --> ")
    timing = _NEGATIVE_TIME.sub("0:00.0", timing)
    return re.sub(r"(:\d+)(?=\s|$)", r"\1.0", timing)


def _extract_speakers(turns: list[Turn]) -> list[Turn]:
    """Take each turn's speaker from the label in its text, which must look like a name unless nearly all have one."""
    lenient_turns = [extract_speaker(turn, strict=False) for turn in turns]
    labelled_turns = [turn for turn in lenient_turns if turn.speaker is not None]
    if 100 * len(labelled_turns) >= _MIN_LABELLED_PERCENT * len(turns):
        return lenient_turns
    return [extract_speaker(turn, strict=True) for turn in turns]


def _merge_sentences(turns: list[Turn]) -> list[Turn]:
    """Join each turn to the turn before it if it continues that turn's sentence."""
    merged: list[Turn] = []
    for turn in turns:
        if merged and _continues_sentence(merged[-1], turn):
            merged[-1] = replace(merged[-1], text=f"{merged[-1].text} {turn.text}")
        else:
            merged.append(turn)
    return merged


def _continues_sentence(previous: Turn, turn: Turn) -> bool:
    """Return whether a turn has the same speaker as an unfinished turn that is neither too long nor too old."""
    if turn.speaker != previous.speaker or _SENTENCE_END.search(previous.text):
        return False
    elapsed_seconds = (turn.seconds or 0) - (previous.seconds or 0)
    return elapsed_seconds < _MAX_MERGED_TURN_SECONDS and len(previous.text) < _MAX_MERGED_TURN_CHARACTERS
