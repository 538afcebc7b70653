"""Named file locks, which exclude other threads and other processes, and are released if their process is killed."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from core.errors import Unavailable

MAX_WAIT_SECONDS = 600
_POLL_INTERVAL_SECONDS = 0.005
_RETRY_AFTER_SECONDS = 60
_MAX_TURNSTILE_POLLS = 200


@contextmanager
def named_lock(data: Path, name: str) -> Iterator[None]:
    """Wait for the lock called `name` in the data folder, and hold it for the block.

    Raise `Unavailable` after a long wait, since the holder may be a process that has frozen.
    """
    lock = FileLock(_get_lock_path(data, name))
    try:
        lock.acquire(MAX_WAIT_SECONDS, _POLL_INTERVAL_SECONDS)
    except Timeout:
        message = "Other work on the same data has not finished. Try again later, or tell the operator."
        raise Unavailable(message, retry_after=_RETRY_AFTER_SECONDS) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def turnstile(data: Path, name: str) -> Iterator[None]:
    """Let one process at a time run a short block, and go ahead anyway after about a second.

    This only keeps an order, and costs a small part of what `named_lock` does.
    """
    path = _get_lock_path(data, name)
    path.parent.mkdir(exist_ok=True)
    with path.open("ab", buffering=0) as file:
        for _ in range(_MAX_TURNSTILE_POLLS):
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(_POLL_INTERVAL_SECONDS)
        yield


class ProcessLock:
    """A named lock that is never waited for. It gives one process a lasting duty, such as being the lead worker."""

    def __init__(self, data: Path, name: str) -> None:
        self._lock = FileLock(_get_lock_path(data, name), blocking=False, thread_local=False)

    @property
    def is_held(self) -> bool:
        """Whether this object holds the lock."""
        return self._lock.is_locked

    def try_acquire(self) -> bool:
        """Take the lock if it is free, and return whether this object holds the lock, newly or from before."""
        if not self.is_held:
            with suppress(Timeout):
                self._lock.acquire()
        return self.is_held

    def release(self) -> None:
        """Release the lock, if this object holds it."""
        self._lock.release()


def _get_lock_path(data: Path, name: str) -> Path:
    """Return the file in the data folder that stands for the lock called `name`."""
    return data / "locks" / f"{name}.lock"
