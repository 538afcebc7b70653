"""The one write path into the event log, and the one way out."""

import hashlib
from collections.abc import Sequence

from sqlmodel import col, func, select

from core.database import TenantSession
from memory.models import Event, EventKey
from recall import index


def prepare(event: Event) -> index.Prepared:
    return index.prepare(
        event.store_id, "event", event.id, event.text, private=event.private, context=event.actor or "", at=event.at
    )


def append(db: TenantSession, store_id: str, events: Sequence[tuple[Event, index.Prepared]]) -> list[str]:
    """Store events in order and return their ids. One with a known key gets the first id and is not stored."""
    hashes = {event.key: _hash(store_id, event.key) for event, _ in events if event.key is not None}
    keys = select(EventKey.hash, EventKey.event_id).where(EventKey.store_id == store_id)
    known = dict(db.exec(keys.where(col(EventKey.hash).in_(hashes.values()))).all()) if hashes else {}
    position = db.exec(select(func.max(Event.position)).where(Event.store_id == store_id)).one() or 0
    ids, passages = [], []
    for event, passage in events:
        ids.append(event.id if event.key is None else known.setdefault(hashes[event.key], event.id))
        if ids[-1] != event.id:
            continue
        event.position = position = position + 1
        db.add(event)
        passages.append(passage)
        if event.key is not None:
            db.add(EventKey(store_id=store_id, hash=hashes[event.key], event_id=event.id))
    index.add(db, passages)
    return ids


def forget(db: TenantSession, event: Event) -> None:
    index.remove(db, event.store_id, "event", [event.id])
    db.delete(event)


def _hash(store_id: str, key: str) -> str:
    return hashlib.sha256(f"{store_id} {key}".encode()).hexdigest()
