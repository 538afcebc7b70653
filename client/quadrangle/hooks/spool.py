"""The on-disk queue of events and recap requests that wait to be sent to the server.

Each entry is one file, which is deleted only after the server has acknowledged the entry. Every event has a key, so no
harm is done if two hooks send the same file, or if a hook is killed after sending.
"""

import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from quadrangle import files
from quadrangle.errors import PERMANENT_ERROR_CODES, QuadrangleError
from quadrangle.events import Event
from quadrangle.json_values import JsonObject

# Runs an operation, given its name and its fields as keyword arguments.
CallOperation = Callable[..., object]

_MAX_BATCH_EVENTS = 25
_NANOSECONDS_PER_SECOND = 10**9


class _Entry(NamedTuple):
    """A spool file and its content, which is `{"event": EVENT}` or `{"recap": SESSION}`."""

    path: Path
    content: JsonObject

    @property
    def is_recap(self) -> bool:
        """Whether the entry asks for a session's recap."""
        return "recap" in self.content


def find_token_end(error: QuadrangleError, asked_at_ns: int) -> int:
    """Return when a refused token stopped working, by this computer's clock, or 0 if the server does not say.

    The server gives an age, so the two clocks need not agree. Counting from before the request errs on the early side.
    """
    seconds = error.problem.get("ended_seconds_ago")
    if not isinstance(seconds, int | float):
        return 0
    return asked_at_ns - int(seconds * _NANOSECONDS_PER_SECOND)


class Spool:
    """One connection's queue. `folder` has the pending entries, and `refused_folder` those that can never be sent."""

    def __init__(self, state_folder: Path) -> None:
        self.folder = state_folder / "spool"
        self.refused_folder = state_folder / "refused"

    def add_event(self, event: Event) -> None:
        """Queue an event."""
        self._write_entry({"event": event})

    def add_recap_request(self, session: str) -> None:
        """Queue a request for the server to write a session's recap."""
        self._write_entry({"recap": session})

    def list_pending(self) -> list[Path]:
        """Return the files that wait to be sent, oldest first."""
        return sorted(self.folder.glob("[0-9]*-*.json"))

    def deliver(self, call: CallOperation, max_seconds: float = float("inf")) -> None:
        """Send the pending entries, oldest first, starting no further batch once `max_seconds` have passed."""
        deadline = time.monotonic() + max_seconds
        for batch in self._read_batches():
            self._send_batch(call, batch)
            if time.monotonic() > deadline:
                return

    def discard_since(self, time_ns: int) -> None:
        """Delete the pending entries that were written at or after a time."""
        for path in self.list_pending():
            if int(path.name.partition("-")[0]) >= time_ns:
                path.unlink(missing_ok=True)

    def make_private(self) -> None:
        """Mark every pending event as private."""
        for path in self.list_pending():
            entry = self._read_entry(path)
            if entry and not entry.is_recap:
                event = {**entry.content["event"], "private": True}
                files.write_atomically(path, json.dumps({"event": event}).encode())

    def _write_entry(self, content: JsonObject) -> None:
        """Write an entry to a new file whose name sorts by time."""
        path = self.folder / f"{time.time_ns()}-{os.getpid()}.json"
        files.write_atomically(path, json.dumps(content).encode())

    def _read_batches(self) -> Iterator[list[_Entry]]:
        """Yield the pending entries in order, in batches that are either several events or one recap request."""
        batch: list[_Entry] = []
        for path in self.list_pending():
            entry = self._read_entry(path)
            if entry is None:
                continue
            if batch and (entry.is_recap or batch[0].is_recap or len(batch) == _MAX_BATCH_EVENTS):
                yield batch
                batch = []
            batch.append(entry)
        if batch:
            yield batch

    def _read_entry(self, path: Path) -> _Entry | None:
        """Read a spool file, or return None if the file is gone or damaged. A damaged file is set aside."""
        try:
            content = json.loads(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            content = None
        if isinstance(content, dict) and ("event" in content or "recap" in content):
            return _Entry(path, content)
        self._move_to_refused(path)
        return None

    def _send_batch(self, call: CallOperation, batch: list[_Entry]) -> None:
        """Send a batch and delete its files. A refused batch is sent again entry by entry, to find the bad entry."""
        try:
            if batch[0].is_recap:
                call("memory.recap", session=batch[0].content["recap"])
            else:
                call("memory.record", events=[entry.content["event"] for entry in batch])
        except QuadrangleError as error:
            if error.code not in PERMANENT_ERROR_CODES:
                raise
            if len(batch) == 1:
                self._move_to_refused(batch[0].path)
            else:
                for entry in batch:
                    self._send_batch(call, [entry])
        else:
            for entry in batch:
                entry.path.unlink(missing_ok=True)

    def _move_to_refused(self, path: Path) -> None:
        """Move a file that the server will never accept out of the queue, so that it does not hold up the rest."""
        self.refused_folder.mkdir(mode=0o700, exist_ok=True)
        path.replace(self.refused_folder / path.name)
