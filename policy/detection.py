"""The result that all of screening's detectors have in common, and the choice of which results to report."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

# The two kinds of detection that are not Presidio's entity names.
SECRET = "SECRET"
PRIVATE_NOTE = "PRIVATE_NOTE"

# Each search reads all that the team already has, so a value on a changed line counts as new after this many searches.
_MAX_SEARCHES = 1000


class Detection(NamedTuple):
    """A span of text that a detector flagged, before screening drops what overlaps or what the team already has.

    Attributes:
        kind: What was detected: one of Presidio's entity names, `SECRET` or `PRIVATE_NOTE`.
        start: The offset of the span's first character.
        end: The offset after the span's last character.
        blocks: Whether the text must be refused. Otherwise the detection is only a warning.
    """

    kind: str
    start: int
    end: int
    blocks: bool


class _KnownText:
    """The text that a team already has, which says whether it holds a part of a new text."""

    def __init__(self, known: str, text: str) -> None:
        self._known = known
        self._text = text
        known_lines = set(known.splitlines(keepends=True))
        lines = text.splitlines(keepends=True)
        self._line_ends = list(accumulate(map(len, lines)))
        self._is_line_known = [line in known_lines for line in lines]
        self._is_value_known: dict[str, bool] = {}

    def holds(self, start: int, end: int) -> bool:
        """Return whether the known text has the new text's characters from `start` to `end`."""
        line = bisect_right(self._line_ends, start)
        if self._is_line_known[line] and end <= self._line_ends[line]:
            return True
        value = self._text[start:end]
        if value not in self._is_value_known and len(self._is_value_known) < _MAX_SEARCHES:
            self._is_value_known[value] = value in self._known
        return self._is_value_known.get(value, False)


def select_new(text: str, detections: Iterable[Detection], known: str, limit: int) -> list[Detection]:
    """Return up to `limit` detections in order, without those that overlap another or whose text is in `known`.

    Blocking detections are chosen first, so that a warning can neither hide them nor use up the limit.
    """
    known_text = _KnownText(known, text)
    chosen: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: (not detection.blocks, detection.start)):
        # Private marks have already been compared with `known`, in their context.
        if detection.kind != PRIVATE_NOTE and known_text.holds(detection.start, detection.end):
            continue
        if not any(other.start < detection.end and detection.start < other.end for other in chosen):
            chosen.append(detection)
        if len(chosen) == limit:
            break
    return sorted(chosen, key=lambda detection: detection.start)
