"""Tells what derives from a decision that the decision no longer stands as it was read."""

from collections.abc import Collection, Iterable

from sqlmodel import col, select

from core.database import TenantSession, in_batches
from memory import provenance
from memory.models import Decision, Item
from policy.call import Call


def announce_corrected(call: Call, db: TenantSession, decision_ids: Collection[str]) -> None:
    """Publish `SourceCorrected` for what derives from these decisions."""
    dependents = provenance.find_dependents(db, call.store.id, decision_ids)
    if dependents:
        call.runtime.publish(provenance.SourceCorrected(db, dependents))


def announce_replaced(call: Call, db: TenantSession, saved_items: Iterable[Item]) -> None:
    """Publish `SourceCorrected` for the replaced decisions on the topics of items that have just been saved.

    Only a shared replacement counts. A token without private access would otherwise see the effect of a private one.
    """
    topics = {item.topic for item in saved_items if isinstance(item, Decision)}
    query = select(Decision.id).where(col(Decision.shared_replaced_by).is_not(None))
    for batch in in_batches(topics):
        announce_corrected(call, db, db.exec(query.where(col(Decision.topic).in_(batch))).all())
