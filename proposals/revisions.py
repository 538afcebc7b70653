"""Builds a revision from an author's text, which is checked, screened and compared with the page that they read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from sqlmodel import col, func, select

from core import limits
from core.errors import Forbidden, Invalid
from core.ids import new_id
from policy.call import Call
from policy.screening import Finding, raise_if_blocked
from proposals.models import Draft, Proposal, Revision
from proposals.repeats import hash_change
from vaults import pages
from vaults.screening import TeamScreener
from vaults.vault import Vault

MAX_OUTSIDE_LINKS = 50

_ADDRESS_PATTERN = re.compile(
    r"""(?:\b[a-z][a-z0-9+.-]{0,20}://|\b(?:mailto|tel):|(?<=[(<"'=])//|\bwww\.)[^\s<>"'`)\]]{1,2000}""", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class ProposedChange:
    """An author's change before it is checked. The fields mean the same as those of `Revision`.

    `path` is empty for a suggestion, and `base` is None only in an empty vault.
    """

    path: str
    content: str
    summary: str
    why: str | None
    base: str | None
    addition: dict[str, str | None] | None = None


def build_draft(vault: Vault, change: ProposedChange, previous: Revision | None = None) -> Draft:
    """Check and screen a change, and return it as an unsaved draft: a first revision, or the one after `previous`."""
    call = vault.call
    screener = TeamScreener(call)
    base_page = _check_change(vault, change)
    base_text = pages.decode_text(base_page)
    findings = _screen_change(screener, change, base_text)
    diff = vault.repository.diff(base_page, change.content.encode())
    new_links = _find_outside_links(change.content) - _find_outside_links(base_text)
    draft = Draft(
        **vars(change),
        id=new_id(),
        team_id=call.store.id,
        author_id=call.caller.person_id,
        agent=call.caller.agent_name,
        state="draft",
        revision=1,
        diff=diff,
        change=hash_change(change.path, diff),
        findings=[finding.model_dump() for finding in findings],
        outside_links=sorted(new_links)[:MAX_OUTSIDE_LINKS],
        changes_owner=pages.find_owner(change.content) != pages.find_owner(base_text),
        created_at=call.now,
        revised_at=call.now,
        private=call.caller.has_read_private or (isinstance(previous, Draft) and previous.private),
    )
    if previous:
        draft.id = previous.id
        draft.author_id = previous.author_id
        draft.agent = call.caller.agent_name or previous.agent
        draft.revision = previous.revision + 1
        draft.created_at = previous.created_at
        draft.twin_id = previous.twin_id
    return draft


def _check_change(vault: Vault, change: ProposedChange) -> bytes:
    """Refuse a change that cannot be proposed, and return the page at its base, which is empty if there is none."""
    limits.PAGE.check(len(change.content.encode()), "content")
    if not vault.call.store.covers(change.path):
        raise Forbidden("path: lies outside the folders that this token is limited to.")
    if change.base:
        vault.check_base(change.base)
    base_page = None
    if change.path:
        base_page = vault.repository.read(change.base, change.path)
        if base_page == change.content.encode():
            raise Invalid("content: is the same as the page, so there is nothing to propose.")
        vault.check_no_name_clash(change.path)
    elif not change.content.strip():
        raise Invalid("content: a suggestion must have some text.")
    pages.check_lossless(base_page, change.content)
    return base_page or b""


def _screen_change(screener: TeamScreener, change: ProposedChange, base_text: str) -> list[Finding]:
    """Refuse a change that screening blocks, and return the warnings about its content."""
    findings = screener.screen(change.content, base_text)
    raise_if_blocked(findings, "content")
    screener.check("summary", change.summary)
    screener.check("why", change.why)
    screener.check("path", change.path)
    return findings


def _find_outside_links(text: str) -> set[str]:
    """Return the external addresses in a text.

    Addresses are found both as they are written and as Markdown reads them, which undoes entities and escapes.
    """
    addresses = [*_ADDRESS_PATTERN.findall(text), *pages.find_external_links(text)]
    return {unquote(address).rstrip(".,;:!?") for address in addresses}


def check_agent_limit(call: Call, new_count: int = 1) -> None:
    """Refuse `new_count` more proposals from an agent if its drafts and open proposals would exceed the limit.

    An agent is identified by its owner and its token's name. People have no such limit.
    """
    caller = call.caller
    if caller.kind != "agent":
        return
    undecided_count = 0
    with call.read() as db:
        for table, state in ((Draft, "draft"), (Proposal, "open")):
            count_query = select(func.count(col(table.id))).where(
                table.team_id == call.store.id,
                table.author_id == caller.person_id,
                table.agent == caller.agent_name,
                table.state == state,
            )
            undecided_count += db.exec(count_query).one()
    limits.AGENT_PROPOSALS.check(undecided_count + new_count)


def trim_for_export(row: dict[str, Any], may_read: Callable[[str, str], bool]) -> dict[str, Any]:
    """Return a revision's row for its author's export, with only their added lines if they may not read the page."""
    if may_read(row["team_id"], row["path"]):
        return row
    added_lines = [f"{line[1:]}\n" for line in row["diff"].split("\n") if line.startswith("+")]
    return row | {"content": "".join(added_lines), "diff": ""}
