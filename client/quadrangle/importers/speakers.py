"""Finds the speakers in notes, where a label may as well be a topic, a tag or a field such as `Recording:`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from quadrangle.importers.attendees import AttendeeList
from quadrangle.importers.given_names import has_given_name
from quadrangle.importers.head_count import MIN_PEOPLE_IN_GROUP, is_group
from quadrangle.importers.note_blocks import BOLD_HEADING_LEVEL, Block, unbold_label
from quadrangle.importers.person_labels import is_capitalized, is_initials, may_be_name, strip_remarks
from quadrangle.importers.turns import Turn, extract_speaker

# "timed" is a label with a time or an IRC nickname, and "bare" is a list item that is nothing but a name.
LabelForm = Literal["timed", "colon", "bracket", "comma", "bare"]

_LINK_ALONE = re.compile(r"<?https?://\S+|\[[^\[\]]*\]\(\S+")
# "Ada, Ben and Cy will meet" and "Ada, Ben to meet" list people, and quote nobody.
_MORE_NAMES = r"[A-Z][a-z]+(?: [A-Z]\w+)?(?:, [A-Z]| (?:and|&) [A-Z]| (?:to|will) )"
_FORMS: tuple[tuple[LabelForm, re.Pattern[str]], ...] = (
    ("timed", re.compile(r"(?:\[?\d\d:\d\d(?::\d\d)?\]? )?<(?P<name>[^\s<>/@:]{2,30})> +")),
    ("bracket", re.compile(r"\[(?P<name>[^\[\],]{2,60})\](?!\()(?: ?:| +-(?= ))?\s*")),
    ("colon", re.compile(r"(?P<name>@[\w-]{2,39}):(?:\s+|$)")),
    ("comma", re.compile(r"\((?P<name>[^()]{2,40})\):? +")),
    (
        "comma",
        re.compile(
            rf"(?P<name>[^\s,]{{2,30}}(?: [^\s,]{{1,30}}){{0,2}}?)(?:,| ->| [-\u2013\u2014]) ++(?!{_MORE_NAMES})"
        ),
    ),
    ("bare", re.compile(r"(?P<name>[^\s,]{2,30}(?: [^\s,]{1,30})?),?$")),
)


@dataclass(frozen=True)
class _Label:
    """What may be a speaker's label at the start of a block, and the block's text after it."""

    name: str
    form: LabelForm
    text: str
    seconds: float | None = None


@dataclass(frozen=True)
class SpokenNotes:
    """A meeting's blocks with their speakers.

    Attributes:
        plain_speakers: The speakers who have a time, or a capitalized label with a colon that is evidently no topic.
        other_speakers: Those of the rest who are evidently people. A tag in brackets may be a topic.
    """

    blocks: list[Block]
    plain_speakers: set[str]
    other_speakers: set[str]


class SpeakerFinder:
    """Finds the speakers of a file's meetings. A name that one meeting shows to be a person's is known in them all."""

    def __init__(self, blocks: Sequence[Block], attendee_lists: Sequence[AttendeeList]) -> None:
        self._labels: dict[int, _Label] = {}
        for block in blocks:
            label = _find_label(block)
            if label:
                self._labels[block.line_number] = label
        everyone = []
        for attendees in attendee_lists:
            everyone.extend(attendees.people)
        self._everyone = AttendeeList(list(dict.fromkeys(everyone)))
        self._tagged_names = set()
        for label in self._labels.values():
            if label.form in ("timed", "bracket") and may_be_name(label.name):
                self._tagged_names.add(label.name.casefold())
        self._replying_names = self._find_replying_names(blocks)
        self._tags_are_people = is_group(self._replying_names)

    def find_speakers(self, blocks: Sequence[Block], attendees: AttendeeList) -> SpokenNotes:
        """Move each speaker's label in one meeting's blocks to `speaker`, as the full name where that is certain."""
        labels = self._select_labels(blocks, attendees)
        speakers = {}
        notes = SpokenNotes([], set(), set())
        turn_counts = Counter(label.name for label in labels.values())
        for line_number, label in labels.items():
            full_names = attendees.find_names(label.name)
            speaker = min(full_names) if len(full_names) == 1 else label.name
            speakers[line_number] = replace(label, name=speaker)
            is_borne_out = turn_counts[label.name] > 1 or has_given_name(label.name)
            if label.form == "timed" or (label.form == "colon" and is_capitalized(label.name) and is_borne_out):
                notes.plain_speakers.add(speaker)
            elif self._is_evidently_person(label):
                notes.other_speakers.add(speaker)
        notes.blocks.extend(_apply_labels(blocks, speakers))
        return notes

    def _select_labels(self, blocks: Sequence[Block], attendees: AttendeeList) -> dict[int, _Label]:
        """Return the labels of one meeting that name a speaker, by line number."""
        candidates = {}
        for block in blocks:
            label = self._labels.get(block.line_number)
            if label and block.line_number not in attendees.line_numbers:
                candidates[block.line_number] = label
        counts = Counter((label.form, label.name) for label in candidates.values() if may_be_name(label.name))
        # In a dialogue most blocks have a label of one form, and somebody speaks twice.
        counts_by_form = Counter(form for form, _ in counts.elements())
        dialogue_forms = set()
        for (form, _), count in counts.items():
            if count > 1 and 2 * counts_by_form[form] > len(blocks):
                dialogue_forms.add(form)
        labels = {}
        for block, next_block in zip(blocks, [*blocks[1:], None], strict=False):
            label = candidates.get(block.line_number)
            if label is None:
                continue
            has_words = _has_words(label, block, next_block)
            is_frequent = has_words and (counts[label.form, label.name] > 1 or label.form in dialogue_forms)
            if self._is_speaker(label, attendees, is_frequent=is_frequent, has_words=has_words):
                labels[block.line_number] = label
        return labels

    def _is_speaker(self, label: _Label, attendees: AttendeeList, *, is_frequent: bool, has_words: bool) -> bool:
        """Return whether a label names a speaker. The less its form says, the more the rest of the file must."""
        if not may_be_name(label.name):
            # Only a table of abbreviations can make "AI" or "PR" a person.
            return is_initials(label.name) and label.name in attendees.aliases
        if label.form == "timed" or self._everyone.find_names(label.name):
            return True
        if label.form == "bracket":
            return not is_initials(label.name) or is_frequent
        if label.form == "colon" and label.name.casefold() in self._tagged_names:
            return True
        has_full_list = len(attendees.people) >= MIN_PEOPLE_IN_GROUP
        if label.form == "colon":
            # A table of abbreviations often lacks those who came late.
            if is_initials(label.name) and any(is_initials(alias) for alias in attendees.aliases):
                return has_words
            return is_frequent or (has_words and is_capitalized(label.name) and not has_full_list)
        return label.form == "comma" and is_frequent and is_capitalized(label.name) and not has_full_list

    def _is_evidently_person(self, label: _Label) -> bool:
        """Return whether a speaker attended some meeting, has a full name, or is tagged as those who reply are."""
        if self._everyone.find_names(label.name) or label.name in self._replying_names:
            return True
        if self._tags_are_people and label.name.casefold() in self._tagged_names:
            return True
        return " " in strip_remarks(label.name) and is_capitalized(label.name) and has_given_name(label.name)

    def _find_replying_names(self, blocks: Sequence[Block]) -> set[str]:
        """Return the names in brackets that are nested below another such name, as a reply is."""
        names = set()
        open_items: list[tuple[int, str]] = []
        for block in blocks:
            while open_items and (block.kind != "item" or open_items[-1][0] >= block.level):
                open_items.pop()
            label = self._labels.get(block.line_number)
            if label and label.form == "bracket" and block.kind == "item" and may_be_name(label.name):
                if open_items and open_items[-1][1] != label.name:
                    names.add(label.name)
                open_items.append((block.level, label.name))
        return names


def _find_label(block: Block) -> _Label | None:
    """Return the label at the start of a block, if the block has something in the place of one."""
    if block.kind in ("table", "code") or (block.kind == "heading" and block.level != BOLD_HEADING_LEVEL):
        return None
    first_line, newline, rest = unbold_label(block.text).partition("\n")
    if block.kind == "heading" and block.source.rstrip().endswith(":"):
        first_line += ":"
    turn = extract_speaker(Turn(0, None, first_line), strict=False)
    colon_label = None
    if turn.speaker:
        form: LabelForm = "colon" if turn.seconds is None else "timed"
        colon_label = _Label(turn.speaker, form, f"{turn.text}{newline}{rest}".strip(), turn.seconds)
        if may_be_name(turn.speaker) or block.kind == "heading":
            return colon_label
    for form, pattern in _FORMS:
        match = pattern.match(first_line)
        if match and block.kind != "heading" and (form != "bare" or (block.kind == "item" and not rest)):
            return _Label(match["name"].strip(), form, f"{first_line[match.end() :]}{newline}{rest}".strip())
    return colon_label


def _has_words(label: _Label, block: Block, next_block: Block | None) -> bool:
    """Return whether something that a person may have said follows a label. A bare link is the value of a field."""
    if label.text:
        return not _LINK_ALONE.fullmatch(label.text)
    return next_block is not None and _is_words_of(block, next_block)


def _apply_labels(blocks: Sequence[Block], labels: dict[int, _Label]) -> list[Block]:
    """Return the blocks with their speakers.

    A label that stands alone names the speaker of the next paragraph, or of the list items below it.
    """
    result: list[Block] = []
    lone_label: tuple[Block, _Label] | None = None
    for block in blocks:
        label = labels.get(block.line_number)
        if label and label.text:
            result.append(replace(block, speaker=label.name, text=label.text, seconds=label.seconds))
        elif label:
            result.append(block)
            lone_label = (block, label)
            continue
        elif lone_label and result[-1] is lone_label[0] and _is_words_of(lone_label[0], block):
            result[-1] = _join(*lone_label, block)
            lone_label = None
        elif lone_label and _is_below(lone_label[0], block):
            result.append(replace(block, speaker=lone_label[1].name, seconds=lone_label[1].seconds))
        else:
            result.append(block)
        if lone_label and not _is_below(lone_label[0], block):
            lone_label = None
    return result


def _is_words_of(label_block: Block, block: Block) -> bool:
    """Return whether a block is the paragraph that a label on a line of its own introduces."""
    return label_block.kind != "item" and block.kind == "paragraph"


def _is_below(label_block: Block, block: Block) -> bool:
    """Return whether a block is a list item that belongs to a label's block."""
    return block.kind == "item" and (label_block.kind != "item" or block.level > label_block.level)


def _join(label_block: Block, label: _Label, words: Block) -> Block:
    """Return one turn for a label on a line of its own and the paragraph after it."""
    return replace(
        words,
        line_number=label_block.line_number,
        speaker=label.name,
        seconds=label.seconds,
        source=f"{label_block.source}\n{words.source}",
    )
