"""A vault's way of recording decisions: where the records are, how they are named, and their template."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from routines.context import RoutineContext
from vaults import paths
from vaults.operations.pages import get_page, list_pages

DEFAULT_FOLDER = "decisions"
DEFAULT_TEMPLATE = "## What we decided\n\n## Why\n\n## What else we considered\n\n## What follows from it\n"
MAX_TEMPLATE_CHARS = 2500
MAX_EXAMPLE_CHARS = 800
MAX_NAME_WORDS = 10

_RECORD_FOLDER = re.compile(r"(?:^|/)(?:[\w -]{0,30}[ _-])?(?:decisions|decision[ _-]records|adrs?)/", re.IGNORECASE)
_TEMPLATE_PATH = re.compile(r"(?=.*template).*(?:decision|\badr)", re.IGNORECASE)
_NUMBERED_NAME = re.compile(r"(?P<prefix>[A-Za-z]{0,10}[ _-]?)(?P<number>\d{1,5})(?P<gap>[ _-]{1,3})(?=[^\W\d])")
_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d(?P<gap>[ _-]{1,3})")
_SECTION_HEADING = re.compile(r"^## ++(.*\S)", re.MULTILINE)
_NAME_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class RecordFormat:
    """How one team writes decision records.

    Attributes:
        example: The start of the latest record, or "" if there is none.
        record_paths: The existing records, in the order of their names.
        read_paths: The pages that `template` and `example` come from.
    """

    team: str
    folder: str
    template: str
    example: str
    record_paths: list[str]
    read_paths: list[str]


def is_record(path: str) -> bool:
    """Return whether a page is in a folder of decision records."""
    return _RECORD_FOLDER.search(path) is not None


def is_template(path: str) -> bool:
    """Return whether a page is a template for decision records."""
    return _TEMPLATE_PATH.match(path) is not None


def load_format(context: RoutineContext, team: str) -> RecordFormat:
    """Read a team's template. Without one, use the headings that its last two records share, or else the default."""
    all_paths = [page.path for page in context.call_paged(list_pages, vault=team)]
    record_paths = [path for path in all_paths if is_record(path) and not is_template(path)]
    folders = Counter(path.rpartition("/")[0] for path in record_paths)
    folder = folders.most_common(1)[0][0] if folders else DEFAULT_FOLDER
    record_paths = [path for path in record_paths if path.rpartition("/")[0] == folder]
    latest_paths = ([path for path in record_paths if _is_in_series(path)] or record_paths)[-2:]
    latest = [context.call(get_page, vault=team, path=path).content for path in latest_paths]

    template_paths = [path for path in all_paths if is_template(path)][:1]
    if template_paths:
        template = context.call(get_page, vault=team, path=template_paths[0]).content[:MAX_TEMPLATE_CHARS]
    else:
        template = _derive_template(latest)
    example = latest[-1][:MAX_EXAMPLE_CHARS] if latest else ""
    return RecordFormat(team, folder, template, example, record_paths, template_paths + latest_paths)


def list_headings(page: str) -> list[str]:
    """Return a page's second-level headings."""
    return _SECTION_HEADING.findall(page)


def name_record(folder: str, title: str, day: str, taken_paths: Sequence[str]) -> str:
    """Return the path for a new record, which is numbered or dated like the others in its folder."""
    names = sorted(paths.stem(path) for path in taken_paths if path.rpartition("/")[0] == folder)
    words = _NAME_WORD.findall(title)[:MAX_NAME_WORDS]
    numbered = list(filter(None, map(_NUMBERED_NAME.match, names)))
    dated = list(filter(None, map(_DATED_NAME.match, names)))
    if len(dated) > len(numbered):
        latest = dated[-1]
        start = day + latest["gap"]
    elif numbered:
        latest = max(numbered, key=lambda match: int(match["number"]))
        number = str(int(latest["number"]) + 1).zfill(len(latest["number"]))
        start = latest["prefix"] + number + latest["gap"]
    else:
        return f"{folder}/{' '.join(words)}.md"
    name = " ".join(words) if " " in latest.string else "-".join(words).lower()
    return f"{folder}/{start}{name}.md"


def _is_in_series(path: str) -> bool:
    """Return whether a record's name starts with a number or a date, as an index's does not."""
    name = paths.stem(path)
    return bool(_NUMBERED_NAME.match(name) or _DATED_NAME.match(name))


def _derive_template(records: Sequence[str]) -> str:
    """Return a template with the headings that all these records have, or the default if they share none."""
    headings = list_headings(records[-1]) if records else []
    for record in records:
        headings = [heading for heading in headings if heading in list_headings(record)]
    template = "\n".join(f"## {heading}\n" for heading in headings)
    return template[:MAX_TEMPLATE_CHARS] or DEFAULT_TEMPLATE
