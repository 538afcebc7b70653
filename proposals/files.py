"""An open proposal as a file in the vault, so that people who live in Obsidian see it."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import count

import yaml

from core.errors import Invalid
from core.shapes import one_line
from proposals.models import Proposal
from vaults import paths, properties

LONGEST_SUMMARY = 500
_LONGEST_TOPIC = 50


def names_for(path: str, now: datetime) -> Iterator[str]:
    """`proposals/YYYY-MM-DD-topic.md`, and then the same with a suffix."""
    topic = re.sub(r"[\W_]+", "-", paths.link_name(path))[:_LONGEST_TOPIC].strip("-") or "page"
    name = f"{paths.PROPOSALS}/{now:%Y-%m-%d}-{topic}"
    yield f"{name}.md"
    yield from (f"{name}-{number}.md" for number in count(2))


def is_proposal_file(path: str) -> bool:
    folder, _, name = path.partition("/")
    return folder == paths.PROPOSALS and "/" not in name and paths.is_page(name)


def render(proposal: Proposal, author: str) -> bytes:
    fields = {"target": proposal.path, "summary": proposal.summary, "author": author, "agent": proposal.agent}
    header = yaml.safe_dump(
        {name: value for name, value in fields.items() if value}, allow_unicode=True, sort_keys=False, width=10_000
    )
    return f"---\n{header}---\n{proposal.content}".encode()


def parts(text: str) -> tuple[str, str]:
    """The whole file and its body. The body has properties of its own, which may mark it private."""
    return text, properties.split(text)[1]


def parse(text: str) -> tuple[str, str, str]:
    """The target, the summary and the proposed page."""
    found, body = properties.split(text)
    target, summary = properties.first(found, "target"), properties.first(found, "summary")
    if not (target and summary):
        raise Invalid("needs the properties `target` and `summary`, with the new page as its body.")
    if "\0" in body or "\ufffd" in body:
        raise Invalid("must be saved as UTF-8 text.")
    try:
        return paths.page_path(target), one_line(" ".join(summary.split())[:LONGEST_SUMMARY]), body
    except ValueError as fault:
        raise Invalid(f"its target or summary {fault}.") from None
