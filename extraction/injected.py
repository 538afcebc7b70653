"""Keeps what the server itself told an agent from being extracted again, whether it was copied or restated."""

import re
from datetime import datetime, timedelta

from sqlmodel import col, select

from core.database import TenantSession, in_batches
from extraction.matching import subject_terms
from recall.models import Passage, Receipt

# A context packet between the client's tags, or a line of a packet. A packet that was cut off has no closing tag.
_INJECTED_TEXT = re.compile(
    r"<quadrangle-memory>(?s:.*?)(?:</quadrangle-memory>|\Z)"
    r"|^[ >]{0,8}- \[(?:profile\]|fact, ended\]|page [\w-]+/"
    r"|(?:event|fact|decision|commitment), [^\]\n]{0,200}\d{4}-\d\d-\d\d).*",
    re.MULTILINE,
)
# An agent's reply may restate what any of its owner's agents was given in this period before the reply.
_CONTEXT_LIFETIME = timedelta(days=1)
_CLOCK_TOLERANCE = timedelta(minutes=5)
_RECALLING_OPERATIONS = ("recall.search", "context.get", "decisions.why")
_MAX_RECEIPTS = 100
_MIN_RESTATED_SHARE = 0.7


def blank_injected_text(text: str) -> str:
    """Return a text with spaces in place of any context packet in it, so that its offsets stay the same."""
    if "<quadrangle-memory>" not in text and "- [" not in text:
        return text
    return _INJECTED_TEXT.sub(lambda match: " " * len(match[0]), text)


def restates_context(db: TenantSession, store_id: str, statement: str, said_at: datetime) -> bool:
    """Return whether most of a statement's terms are in one passage that the receipts show an agent was just given."""
    terms = subject_terms(statement)
    for passage_text in _load_served_texts(db, store_id, said_at):
        if len(terms & subject_terms(passage_text)) >= _MIN_RESTATED_SHARE * len(terms):
            return True
    return False


def _load_served_texts(db: TenantSession, store_id: str, said_at: datetime) -> list[str]:
    """Return the text of the passages that searches and context packets gave the person's agents before a time."""
    is_recent = col(Receipt.at).between(said_at - _CONTEXT_LIFETIME, said_at + _CLOCK_TOLERANCE)
    receipts = select(Receipt).where(Receipt.store_id == store_id, is_recent, col(Receipt.agent).is_not(None))
    # Other reads, such as a model job, can hold the very reply that is being read.
    receipts = receipts.where(col(Receipt.operation).in_(_RECALLING_OPERATIONS))
    served = set()
    for receipt in db.exec(receipts.order_by(col(Receipt.at).desc()).limit(_MAX_RECEIPTS)):
        for line in receipt.lines:
            if line["included"] or "version" in line:
                served.add((line["store"], line["origin"], line["source"], line["part"]))

    texts = []
    for batch in in_batches(served):
        store_ids, origins, sources, _ = zip(*batch, strict=True)
        query = select(Passage).where(
            col(Passage.store_id).in_(set(store_ids)),
            col(Passage.origin).in_(set(origins)),
            col(Passage.source).in_(sources),
        )
        for passage in db.exec(query):
            if (passage.store_id, passage.origin, passage.source, passage.part) in served:
                texts.append(passage.text)
    return texts
