"""A PostgreSQL connection that gives up on a server that has frozen with its sockets open.

A fixed limit on statements would also end a long migration or erasure. So when a statement has had no reply for a
while, the connection asks the server a trivial question on a new connection, and gives up only if that hangs too.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout

from core.deadlines import call_with_deadline

T = TypeVar("T")

SILENCE_SECONDS = 5
PROBE_SECONDS = 5


class WatchedConnection(psycopg.Connection[Any]):
    """A connection whose statements raise `OperationalError` once the server has stopped responding."""

    _connect_again: Callable[[], psycopg.Connection[Any]]

    @classmethod
    def open(cls, *arguments: Any, **parameters: Any) -> Self:
        """Connect with the arguments of `psycopg.connect`."""
        connection = cls.connect(*arguments, **parameters)
        connection._connect_again = partial(psycopg.connect, *arguments, **parameters)
        return connection

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        """Run one exchange with the server. psycopg sends every statement through this method."""
        return super().wait(self._watch(gen), *arguments, **options)

    def _watch(self, exchange: PQGen[T]) -> PQGen[T]:
        """Pass an exchange through, and probe the server after each long silence.

        psycopg resumes an exchange several times a second, with a false value if the socket is not ready.
        """
        heard_at = time.monotonic()
        try:
            awaited = next(exchange)
            while True:
                ready = yield awaited
                if ready:
                    heard_at = time.monotonic()
                elif time.monotonic() > heard_at + SILENCE_SECONDS:
                    self._close_if_frozen()
                    heard_at = time.monotonic()
                awaited = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _close_if_frozen(self) -> None:
        """Close the connection and raise `OperationalError`, unless the server responds on a new connection."""
        try:
            call_with_deadline(self._probe, PROBE_SECONDS)
        except (TimeoutError, ConnectionTimeout):
            self.pgconn.finish()
            raise psycopg.OperationalError("the server has stopped responding") from None
        except psycopg.OperationalError:
            # A refusal, as when the server has no free connection, is a sign of life too.
            return

    def _probe(self) -> None:
        """Run a trivial statement on a new connection."""
        with self._connect_again() as connection:
            connection.execute("SELECT 1")
