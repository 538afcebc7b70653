"""Finds the revocation log that belongs to a backup, and carries that log over to the restored server.

A backup leaves a mark in the log and names the log's file. A restore that starts a log in another file leaves a pointer
to it in the old one, so that a second restore of the same backup also finds what the restored server took back.
"""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from core.disk import fsync_path
from core.errors import Conflict
from policy import revocation_log
from policy.revocation_log import LogEntry
from policy.revocations import Revocation

_REMEDY = (
    "Name its latest copy with --revocations. If there is none, --revocations-lost restores anyway, and what was "
    "revoked, removed, forgotten or erased since the backup is back."
)


class BackupMark(Revocation, frozen=True):
    """The mark of a backup. A log that has the mark is of the same server, and no older than the backup."""

    kind: ClassVar[str] = "backup"


class Continuation(Revocation, frozen=True):
    """The pointer to a restored server's log.

    The pointer counts only as a log's last entry. If more follows, the old server went on and the restore was a trial.
    """

    kind: ClassVar[str] = "continued"

    path: Path


@dataclass
class FoundLogs:
    """The logs that were found for a restore.

    Attributes:
        entries_by_path: The entries of each file, in the order in which the files were found.
        is_complete: Whether a file has the backup's mark, and no restored server's log is missing.
    """

    entries_by_path: dict[Path, list[LogEntry]] = field(default_factory=dict)
    is_complete: bool = True

    def merge(self, mark_id: str | None, first: Iterable[LogEntry] = ()) -> list[LogEntry]:
        """Return `first` and the files' entries, each once. A file without the mark adds only what is newer."""
        merged = {entry.id: entry for entry in first}
        for entries in self.entries_by_path.values():
            if any(entry.id == mark_id for entry in entries):
                _add_new(merged, entries)
        mark = merged.get(mark_id or "")
        for entries in self.entries_by_path.values():
            _add_new(merged, (entry for entry in entries if mark is None or entry.at > mark.at))
        return list(merged.values())


def find_logs(candidates: Iterable[Path | None], mark_id: str | None, *, may_be_lost: bool) -> FoundLogs:
    """Read those of the files that exist, and the logs that continue them.

    Raises `Conflict` if a part of the log is missing, unless `may_be_lost`. Without `mark_id`, no file is required.
    """
    found = FoundLogs()
    paths = [path.resolve() for path in candidates if path]
    unread = list(paths)
    while unread:
        path = unread.pop(0)
        if path in found.entries_by_path or not path.is_file():
            continue
        entries = list(revocation_log.read(path))
        found.entries_by_path[path] = entries
        next_path = _read_pointer(entries)
        if next_path:
            unread.append(next_path)

    problem = _describe_missing_part(found, mark_id, paths)
    if problem and not may_be_lost:
        raise Conflict(f"{problem} {_REMEDY}")
    found.is_complete = problem is None
    return found


def carry_over(entries: Sequence[LogEntry], destination: Path) -> None:
    """Make `destination` the log of these entries, in one step."""
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        draft = Path(folder) / destination.name
        with revocation_log.open_locked(draft) as file:
            revocation_log.append(file, entries)
        draft.replace(destination)
    fsync_path(destination.parent)


def leave_pointers(found: FoundLogs, pointer: LogEntry, destination: Path) -> list[Path]:
    """Append the pointer to each log that does not go on elsewhere, and return those that could not be written."""
    unwritten = []
    for path, entries in found.entries_by_path.items():
        if path == destination or _read_pointer(entries) in found.entries_by_path:
            continue
        unwritten.append(path)
        with suppress(OSError), revocation_log.open_locked(path) as file:
            revocation_log.append(file, [pointer])
            unwritten.pop()
    return unwritten


def _add_new(merged: dict[str, LogEntry], entries: Iterable[LogEntry]) -> None:
    """Add the entries that `merged` lacks, by id."""
    for entry in entries:
        merged.setdefault(entry.id, entry)


def _read_pointer(entries: Sequence[LogEntry]) -> Path | None:
    """Return the file in which a log continues, if any."""
    if entries and entries[-1].kind == Continuation.kind:
        return Continuation.model_validate(entries[-1].details).path
    return None


def _describe_missing_part(found: FoundLogs, mark_id: str | None, paths: Sequence[Path]) -> str | None:
    """Return a sentence that says which part of the log is missing, or None if none is."""
    all_ids: set[str] = set()
    continued_ids: set[str] = set()
    for entries in found.entries_by_path.values():
        all_ids.update(entry.id for entry in entries)
        continued_ids.update(entry.id for entry in entries[:-1])
    if mark_id and mark_id not in all_ids:
        places = ", ".join(map(str, dict.fromkeys(paths)))
        return f"This backup's revocation log is missing, or older than the backup. It was looked for in {places}."
    for path, entries in found.entries_by_path.items():
        next_path = _read_pointer(entries)
        if next_path not in (None, path) and entries[-1].id not in continued_ids:
            return f"An earlier restore continued the revocation log in {next_path}, and that log is missing."
    return None
