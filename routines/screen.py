"""Fits groups of lines on one screen, so that the most pressing groups get their lines first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recall.citations import CitedText
from routines.sections import Section, build_section, merge_lines

# A row is a heading or a line. The note on what was left out takes two more.
MAX_ROWS = 20
USUAL_LINES = 4

_HEADING_AND_ONE_LINE = 2


@dataclass(frozen=True)
class Group:
    """Lines under one heading, the most pressing first. `max_lines` is the most that it shows however empty the day."""

    heading: str
    lines: Sequence[CitedText]
    usual_lines: int = USUAL_LINES
    max_lines: int = MAX_ROWS


def fit_on_screen(groups: Sequence[Group]) -> Iterator[Section]:
    """Yield a section for each group that has room, and then one line that counts what was left out."""
    groups = [group for group in groups if group.lines]
    hidden_counts = []
    hidden_lines: list[CitedText] = []
    for group, line_count in zip(groups, _share_rows(groups), strict=True):
        yield from build_section(group.heading, group.lines[:line_count])
        if line_count < len(group.lines):
            hidden_counts.append(f"{group.heading} ({len(group.lines) - line_count})")
            hidden_lines.extend(group.lines[line_count:])
    if hidden_lines:
        yield from build_section("Not shown", [merge_lines(", ".join(hidden_counts), hidden_lines)])


def _share_rows(groups: Sequence[Group]) -> list[int]:
    """Return how many lines each group shows: its usual number while there is room, and then more in the same order."""
    free_rows = MAX_ROWS
    line_counts = []
    for group in groups:
        line_count = 0
        if free_rows >= _HEADING_AND_ONE_LINE:
            line_count = min(len(group.lines), group.usual_lines, group.max_lines, free_rows - 1)
            free_rows -= line_count + 1
        line_counts.append(line_count)
    for index, group in enumerate(groups):
        if line_counts[index]:
            extra_lines = min(min(len(group.lines), group.max_lines) - line_counts[index], free_rows)
            line_counts[index] += extra_lines
            free_rows -= extra_lines
    return line_counts
