"""The revocation log: a file of JSON lines that says what was taken back, by ids and never by content.

The log lies outside the database, so that a restore can repeat what was taken back after its backup.
"""

import fcntl
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from core.disk import fsync_path
from core.errors import Invalid
from core.settings import Settings

FILE_NAME = "erasures.jsonl"

_LINE_PREFIX = b'{"org_id":'
_FIRST_RELEASE_ID_PREFIX = "format-1-"
_BLOCK_BYTES = 4096


class LogEntry(BaseModel, frozen=True):
    """One line of the log. `details` has the fields of the revocation that `kind` names."""

    org_id: str
    id: str
    at: AwareDatetime
    kind: str
    details: dict[str, Any]

    @property
    def is_from_first_release(self) -> bool:
        """Whether the entry was written in stored format 1, whose database does not say which entries it reflects."""
        return self.id.startswith(_FIRST_RELEASE_ID_PREFIX)


class _FirstReleaseLine(BaseModel):
    """A line in stored format 1, which logged only erasures."""

    org_id: str
    person_id: str
    at: AwareDatetime
    account: bool

    def to_entry(self) -> LogEntry:
        """Return the line as an entry, whose id is the same in every copy of the log."""
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()
        details = {"person_id": self.person_id, "account": self.account}
        entry_id = _FIRST_RELEASE_ID_PREFIX + digest
        return LogEntry(org_id=self.org_id, id=entry_id, at=self.at, kind="erasure", details=details)


_LINE_ADAPTER = TypeAdapter[LogEntry | _FirstReleaseLine](LogEntry | _FirstReleaseLine)


def get_path(settings: Settings) -> Path:
    """Return the file to which the server writes its log."""
    return settings.revocation_log or settings.data / FILE_NAME


@contextmanager
def open_locked(log: Path) -> Iterator[IO[bytes]]:
    """Open a log for appending, creating it if it is missing, and keep other writers out until the block ends."""
    is_new = not log.exists()
    with os.fdopen(os.open(log, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        if is_new:
            fsync_path(log.parent)
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def append(file: IO[bytes], entries: Iterable[LogEntry]) -> None:
    """Append entries to a locked log, and return once they are on disk. A line that a crash cut off is dropped."""
    file.seek(_find_end_of_whole_lines(file))
    file.truncate()
    for entry in entries:
        file.write(f"{entry.model_dump_json()}\n".encode())
    file.flush()
    os.fsync(file.fileno())


def read(log: Path) -> Iterator[LogEntry]:
    """Yield the entries of a log file, or raise `Invalid` at a line that cannot be read."""
    with log.open("rb") as file:
        yield from parse(file, log)


def parse(lines: Iterable[bytes], source: Path) -> Iterator[LogEntry]:
    """Yield the entries in the lines of the file `source`.

    Blank lines are skipped. So is an unfinished last line, whose call was never acknowledged.
    """
    for number, line in enumerate(lines, 1):
        try:
            parsed = _LINE_ADAPTER.validate_json(line)
        except ValidationError:
            if line.strip() and not _is_unfinished_line(line):
                raise Invalid(f"Line {number} of {source} is not an entry. Is that a revocation log?") from None
        else:
            yield parsed if isinstance(parsed, LogEntry) else parsed.to_entry()


def ends_in_mid_line(log: Path) -> bool:
    """Return whether a log's last line is unfinished, as after a crash or in a copy that was cut off."""
    with log.open("rb") as file:
        return _find_end_of_whole_lines(file) != file.seek(0, os.SEEK_END)


def _find_end_of_whole_lines(file: IO[bytes]) -> int:
    """Return the offset after a file's last newline, reading from the end."""
    end = file.seek(0, os.SEEK_END)
    while end:
        start = max(0, end - _BLOCK_BYTES)
        file.seek(start)
        newline = file.read(end - start).rfind(b"\n")
        if newline >= 0:
            return start + newline + 1
        end = start
    return 0


def _is_unfinished_line(line: bytes) -> bool:
    """Return whether a line starts as an entry does and breaks off before its newline."""
    return not line.endswith(b"\n") and _LINE_PREFIX.startswith(line[: len(_LINE_PREFIX)])
