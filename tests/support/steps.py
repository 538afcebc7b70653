"""Watches the transactions of a server on SQLite, and cuts a change off between two of its steps."""

import random
import threading
from contextlib import contextmanager

from sqlalchemy import event

from core import steps


class CutOff(Exception):
    """Stands in for the death of the process: what has committed stays, and the locks are released."""


def make_log_lines(count, seed=0):
    """Return fictional log lines, nearly every word of which is a new term."""
    bits = random.Random(seed).getrandbits
    return "".join(f"GET /api/items/{bits(32):08x} 200 req={bits(48):012x}\n" for _ in range(count))


@contextmanager
def count_rows_per_transaction(server):
    """Yield a list that gets the number of rows that each transaction changes, cascades included."""
    counts = []

    def note_begin(connection):
        connection.info["changes"] = connection.connection.driver_connection.total_changes

    def note_commit(connection):
        counts.append(connection.connection.driver_connection.total_changes - connection.info["changes"])

    event.listen(server.database.engine, "begin", note_begin)
    event.listen(server.database.engine, "commit", note_commit)
    try:
        yield counts
    finally:
        event.remove(server.database.engine, "begin", note_begin)
        event.remove(server.database.engine, "commit", note_commit)


@contextmanager
def between_steps(monkeypatch, action):
    """Call `action` with the step's number, from 1, after each step of the first change that takes steps."""
    commit = steps.Steps._commit
    seen = []

    def commit_and_act(hold):
        commit(hold)
        if not seen or seen[0] is hold:
            seen.append(hold)
            action(len(seen))

    with monkeypatch.context() as patch:
        patch.setattr(steps.Steps, "_commit", commit_and_act)
        yield seen


def cut_off_after(monkeypatch, step):
    """Make the next change that takes steps fail once this many have committed."""

    def fail(number):
        if number == step:
            raise CutOff

    return between_steps(monkeypatch, fail)


@contextmanager
def noticing_waits(server):
    """Yield an event that is set when a call starts to wait for a change."""
    runtime = server.dispatcher.runtime
    wait = runtime.wait_for_change
    waiting = threading.Event()

    def announce_and_wait(call, store_id):
        waiting.set()
        wait(call, store_id)

    object.__setattr__(runtime, "wait_for_change", announce_and_wait)
    try:
        yield waiting
    finally:
        object.__setattr__(runtime, "wait_for_change", wait)
