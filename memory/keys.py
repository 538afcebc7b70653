"""The keys that make recording safe to repeat. Only their hashes are kept here, and those outlive forgotten items."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from sqlmodel import col, delete, select

from core.database import TenantSession, in_batches
from core.errors import TooLarge
from memory.models import EventKey, KeySalt

# Each store that a memory has moved from costs every key one more lookup.
MAX_SALTS = 20


class KeyBatch:
    """The keys of a batch of events or facts, and the ids that one store has for them.

    An item may have several keys, and any of them identifies the item. The methods accept only keys that the
    constructor was given.
    """

    def __init__(self, db: TenantSession, store_id: str, keys_by_item: Iterable[Sequence[str]]) -> None:
        self._store_id = store_id
        self._hashes: dict[str, str] = {}
        for keys in keys_by_item:
            for key in keys:
                self._hashes[key] = hash_key(store_id, key)

        self._unsaved_hashes: list[str] = []
        self._ids_by_hash = _load_ids(db, store_id, self._hashes.values())
        self._salts = _load_salts(db, store_id) if self._hashes else []
        for salt in self._salts:
            own_hashes = {hash_key(salt, key): own_hash for key, own_hash in self._hashes.items()}
            for moved_hash, item_id in _load_ids(db, store_id, own_hashes).items():
                self._ids_by_hash.setdefault(own_hashes[moved_hash], item_id)

    def find_id(self, keys: Sequence[str]) -> str | None:
        """Return the item id of the first known key, or None if no key is known."""
        for key in keys:
            item_id = self._ids_by_hash.get(self._hashes[key])
            if item_id:
                return item_id
        return None

    def are_all_known(self, keys: Sequence[str]) -> bool:
        """Return whether every one of these keys has an item id."""
        return all(self._hashes[key] in self._ids_by_hash for key in keys)

    def claim(self, keys: Sequence[str], new_id: str) -> str:
        """Return the id that one of an item's keys already has, or else `new_id`, and give the other keys that id."""
        item_id = self.find_id(keys) or new_id
        for key in keys:
            key_hash = self._hashes[key]
            if key_hash not in self._ids_by_hash:
                self._ids_by_hash[key_hash] = item_id
                self._unsaved_hashes.append(key_hash)
        return item_id

    def release(self, db: TenantSession, keys: Sequence[str]) -> None:
        """Delete these keys from the store, so that recording them again stores new items."""
        in_store = delete(EventKey).where(col(EventKey.store_id) == self._store_id)
        for salt in (self._store_id, *self._salts):
            for hashes in in_batches(hash_key(salt, key) for key in keys):
                db.exec(in_store.where(col(EventKey.hash).in_(hashes)))

    def save(self, db: TenantSession) -> None:
        """Insert the keys that were claimed since the last save."""
        rows = [(self._store_id, key_hash, self._ids_by_hash[key_hash]) for key_hash in self._unsaved_hashes]
        db.insert_tuples(EventKey, ("store_id", "hash", "event_id"), rows)
        self._unsaved_hashes = []


def make_fact_key(key: str) -> str:
    """Return the key under which a fact is known. The prefix keeps it apart from the keys of events."""
    return f"\0fact {key}"


def add_moved_hashes(db: TenantSession, store_id: str, salts: Iterable[str], ids_by_hash: Mapping[str, str]) -> None:
    """Add the hashes that other stores made of their keys, and those stores' ids. A known hash keeps its item's id."""
    stored_salts = _load_salts(db, store_id)
    new_salts = set(salts).difference(stored_salts, [store_id])
    if len(stored_salts) + len(new_salts) > MAX_SALTS:
        raise TooLarge(f"salts: a memory can take the keys of at most {MAX_SALTS} others.")
    db.insert_tuples(KeySalt, ("store_id", "salt"), [(store_id, salt) for salt in new_salts])
    new_hashes = ids_by_hash.keys() - _load_ids(db, store_id, ids_by_hash)
    rows = [(store_id, key_hash, ids_by_hash[key_hash]) for key_hash in new_hashes]
    db.insert_tuples(EventKey, ("store_id", "hash", "event_id"), rows)


def hash_key(salt: str, key: str) -> str:
    """Return the hash that the store with the id `salt` makes of a key."""
    return hashlib.sha256(f"{salt} {key}".encode()).hexdigest()


def _load_ids(db: TenantSession, store_id: str, hashes: Iterable[str]) -> dict[str, str]:
    """Return the item id of each of these hashes that a store has."""
    stored_keys = select(EventKey.hash, EventKey.event_id).where(EventKey.store_id == store_id)
    ids_by_hash: dict[str, str] = {}
    for batch in in_batches(hashes):
        ids_by_hash.update(db.exec(stored_keys.where(col(EventKey.hash).in_(batch))).all())
    return ids_by_hash


def _load_salts(db: TenantSession, store_id: str) -> Sequence[str]:
    """Return the ids of the stores that a memory has moved from."""
    return db.exec(select(KeySalt.salt).where(KeySalt.store_id == store_id)).all()
