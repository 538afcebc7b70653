"""The pieces of Markdown that generated pages share."""

import re
from collections.abc import Iterable, Iterator
from typing import Protocol

from context.formatting import collapse_whitespace
from memory.evidence import is_mere_repeat
from memory.operations.decisions import DecisionEntry
from vaults.generated import GENERATED_FOLDER

PRIVATE_FRONT_MATTER = ("---", "private: true", "---")

_MAX_FILE_NAME_CHARS = 60


class Quoted(Protocol):
    """Anything stored that a page quotes."""

    @property
    def private(self) -> bool:
        """Whether the quoted thing is private."""


def render_header(title: str, quoted_items: Iterable[Quoted]) -> Iterator[str]:
    """Yield a page's title, after front matter that marks the page private if it quotes a private item.

    The mark blocks a copy of the page from being proposed to a team.
    """
    if any(item.private for item in quoted_items):
        yield from PRIVATE_FRONT_MATTER
    yield f"# {title}"


def format_journal_link(day: str) -> str:
    """Return a wiki link to the journal of an ISO date."""
    return f"[[{GENERATED_FOLDER}/journal/{day}|{day}]]"


def format_list_item(label: str | None, text: str) -> str:
    """Return a Markdown list item, with the label in bold if there is one.

    Later lines of the text are indented, so that a heading or a code fence in them stays inside the item.
    """
    body = "\n  ".join(text.strip().splitlines())
    if label:
        return f"- **{collapse_whitespace(label)}** {body}"
    return f"- {body}"


def format_decision(entry: DecisionEntry) -> str:
    """Return a decision as a list item, with its speaker, its reason and dissent, and its quote if that differs."""
    lines = [f"*Since replaced:* {entry.text}" if entry.status == "replaced" else entry.text]
    if entry.reason:
        lines.append(f"Why: {entry.reason}")
    if entry.dissent:
        lines.append(f"Dissent: {entry.dissent}")
    if not entry.evidence:
        return format_list_item(None, "\n".join(lines))
    evidence = entry.evidence[0]
    if not is_mere_repeat(evidence.quote, entry.text):
        lines.append(f"> {collapse_whitespace(evidence.quote)}")
    return format_list_item(evidence.actor, "\n".join(lines))


def make_file_name(name: str) -> str:
    """Turn a name into a safe file name, without an extension."""
    return re.sub(r"[^\w +'-]", "_", name)[:_MAX_FILE_NAME_CHARS]
