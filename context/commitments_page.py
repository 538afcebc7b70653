"""The generated page that lists a person's commitments by status."""

from collections.abc import Iterator

from sqlmodel import col

from context.formatting import collapse_whitespace, format_day
from context.markdown import format_journal_link, format_list_item, render_header
from core.database import TenantSession
from memory.evidence import is_mere_repeat
from memory.items import store
from memory.models import Commitment
from memory.operations.commitments import CommitmentEntry, build_commitment_entries
from policy.call import Call

_HEADINGS_BY_STATUS = {"open": "Open", "suggested": "Suggested", "done": "Done", "lapsed": "Lapsed"}


def render_commitments(call: Call, db: TenantSession, max_entries: int) -> Iterator[str]:
    """Yield the lines of the page, which has the latest commitments that were not dismissed, newest first."""
    query = store.select_visible_items(call.caller, Commitment).where(
        col(Commitment.choice).is_distinct_from("dismissed")
    )
    commitments = db.exec(query.order_by(col(Commitment.at).desc(), col(Commitment.id)).limit(max_entries + 1)).all()
    entries = build_commitment_entries(db, call, commitments[:max_entries])
    yield from render_header("Commitments", entries)
    for status, heading in _HEADINGS_BY_STATUS.items():
        items = [format_commitment(call, entry) for entry in entries if entry.status == status]
        if items:
            yield f"\n## {heading}\n"
            yield from items
    if not entries:
        yield "\nNone yet. Work that someone takes on in a meeting or a note appears here."
    if len(commitments) > max_entries:
        yield f"\nThis shows the latest {max_entries:,} commitments. commitments.list has them all."


def format_commitment(call: Call, entry: CommitmentEntry) -> str:
    """Return a commitment as a list item, with its owner, recipient and days, and its quote if that differs."""
    details = [f"said {format_journal_link(format_day(entry.at, call.caller.time_zone))}"]
    if entry.recipient:
        details.append(f"for {entry.recipient}")
    if entry.due:
        details.append(f"due {entry.due}")
    lines = [f"{entry.text} ({', '.join(details)})"]
    if entry.evidence and not is_mere_repeat(entry.evidence[0].quote, entry.text):
        lines.append(f"> {entry.evidence[0].quote}")
    return format_list_item(entry.owner, "\n".join(map(collapse_whitespace, lines)))
