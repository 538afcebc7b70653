"""Keeps a model's latest replies in the process, so that showing an answer again does not ask the model again."""

import hashlib
import threading
from collections import OrderedDict
from contextlib import AbstractContextManager, nullcontext

from core.database import Database
from core.settings import Settings

_MAX_REPLIES = 500


class ReplyCache:
    """The component that holds replies by a hash of all that the model was given. Nothing of it reaches the disk.

    A source that is forgotten, edited or hidden changes what the model would be given, so no reply outlives it.
    """

    def __init__(self, settings: Settings, database: Database) -> None:
        self._lock = threading.Lock()
        self._replies: OrderedDict[bytes, str] = OrderedDict()

    def running(self) -> AbstractContextManager[None]:
        """Return a context that does nothing, since the cache has no background work."""
        return nullcontext()

    @staticmethod
    def make_key(person_id: str, model_name: str, material: str) -> bytes:
        """Return the key of the reply that a model gives to one person's material."""
        return hashlib.sha256(f"{person_id} {model_name} {material}".encode()).digest()

    def get(self, key: bytes) -> str | None:
        """Return the reply that has a key, or None if it is not kept."""
        with self._lock:
            return self._replies.get(key)

    def put(self, key: bytes, reply: str) -> None:
        """Keep a reply, in place of the oldest if the cache is full."""
        with self._lock:
            self._replies[key] = reply
            self._replies.move_to_end(key)
            if len(self._replies) > _MAX_REPLIES:
                self._replies.popitem(last=False)
