"""Splits a long write to SQLite into steps, each a transaction of its own, so that other writers get their turns.

SQLite has one writer at a time, and even a read writes an audit row. PostgreSQL needs no steps.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import cast

from sqlmodel import Session

from core.engines import limit_sqlite_cache
from core.locks import turnstile

# A step ends at the first chance after it has passed either limit. The seconds are the thread's own processor time,
# because on a busy machine ever smaller steps would only add commits to the load.
MAX_STEP_ROWS = 20_000
MAX_STEP_SECONDS = 0.1


class Steps:
    """One write session's hold on SQLite's write lock, which it may give up between steps.

    Attributes:
        before_commit: Runs in a step before the step commits. While it is None, no step may end.
    """

    def __init__(self, session: Session, write_lock: AbstractContextManager[object], data: Path) -> None:
        self.before_commit: Callable[[], None] | None = None
        self._session = session
        self._write_lock = write_lock
        self._data = data
        self._held_lock = ExitStack()
        self._began_at = 0.0
        self._rows_before = 0
        self._is_locked = False

    def begin(self) -> None:
        """Wait for the write lock, and begin a step."""
        self._held_lock.enter_context(self._write_lock)
        # Another process can only poll SQLite, and would miss the moment between two steps.
        with turnstile(self._data, "next-write"):
            self._rows_before = self._count_changed_rows()
        self._began_at = time.thread_time()
        self._is_locked = True

    def release(self) -> None:
        """Release the write lock, if it is held. The transaction must have ended."""
        self._is_locked = False
        self._held_lock.close()

    def end_if_due(self) -> None:
        """Commit the step and begin the next, if a step may end here and this one has done its share."""
        if self.before_commit is None or not self._is_locked:
            return
        self._session.flush()
        rows = self._count_changed_rows() - self._rows_before
        if rows >= MAX_STEP_ROWS or time.thread_time() - self._began_at >= MAX_STEP_SECONDS:
            self._commit()
            self.begin()
            limit_sqlite_cache(self._session.connection())

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Commit the step and run the block in a read transaction, if a step may end here."""
        if self.before_commit is None or not self._is_locked:
            yield
            return
        self._commit()
        self._session.connection(execution_options={"writes": False})
        yield
        self._session.commit()
        self.begin()

    def _commit(self) -> None:
        """Commit the step, and release the write lock."""
        assert self.before_commit
        self.before_commit()
        self._session.commit()
        self.release()

    def _count_changed_rows(self) -> int:
        """Return how many rows the transaction's connection has ever changed. This begins the transaction."""
        return cast(sqlite3.Connection, self._session.connection().connection.driver_connection).total_changes
