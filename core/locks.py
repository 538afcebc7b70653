"""Named locks that hold across threads and processes, and that a killed process gives up."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock


def named_lock(data: Path, name: str) -> AbstractContextManager[object]:
    return FileLock(data / "locks" / f"{name}.lock", poll_interval=0.005)
