"""Tells a draft's owner what the draft follows from. The team learns of it only the quote that the owner submits."""

from datetime import datetime

from pydantic import Field

from core.database import TenantSession
from core.schemas import Output
from core.text import excerpt
from memory import timeline
from memory.evidence import load_evidence
from memory.models import Decision, Fact
from policy.call import Call
from proposals import routine_drafts

MAX_QUOTE_CHARS = 600


class SourceOfDraft(Output):
    kind: str = Field(description="`decision` or `fact`.")
    id: str
    text: str
    at: datetime
    quote: str | None = Field(description="The words that it rests on. Pass them to proposals.submit to show them.")
    outdated: bool = Field(description="It has since been replaced, dismissed or ended.")


def describe_source(db: TenantSession, call: Call, draft_id: str) -> SourceOfDraft | None:
    """Return the decision or the fact behind the caller's own draft, if a routine wrote the draft."""
    source = routine_drafts.find_source(db, draft_id)
    if source is None:
        return None
    evidence = load_evidence(db, call.caller, [source.id])[source.id]
    quote = excerpt(evidence[0].quote, MAX_QUOTE_CHARS) if evidence else None
    outdated = _is_outdated(call, source)
    if isinstance(source, Decision):
        return SourceOfDraft(
            kind="decision", id=source.id, text=source.text, at=source.at, quote=quote, outdated=outdated
        )
    text = f"{source.subject} {source.predicate}: {source.value}"
    return SourceOfDraft(kind="fact", id=source.id, text=text, at=source.valid_from, quote=quote, outdated=outdated)


def _is_outdated(call: Call, source: Decision | Fact) -> bool:
    """Return whether a decision or a fact no longer holds, as far as the caller may know."""
    sees_private = call.caller.sees_private
    if isinstance(source, Fact):
        ends_at = timeline.to_view(source, sees_private=sees_private).ends_at
        return ends_at is not None and ends_at <= call.now
    replaced_by = source.replaced_by if sees_private else source.shared_replaced_by
    return replaced_by is not None or source.choice in ("dismissed", "replaced")
