"""The demo's data folder. The demo starts afresh each time, so it must be sure that the folder is its own."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from core.errors import Conflict

DEFAULT = user_data_path("quadrangle-demo")

_MARK = "DEMO.txt"
_NOTICE = "This is fictional data. `quadrangle-server demo` replaces it each time it starts.\n"


@contextmanager
def claimed(folder: Path, real: Path) -> Iterator[None]:
    """Empty the folder of an earlier demo, and keep a second demo out of it."""
    if folder == real or (folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists()):
        raise Conflict(f"{folder} is not the demo's, and the demo never touches other data. Give it an empty --data.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / _MARK).write_text(_NOTICE)
    lock = FileLock(folder / "demo.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Conflict(f"A demo is running in {folder}. Stop it, or give this one another --data.") from None
    try:
        for file in folder.glob("quadrangle.db*"):
            file.unlink()
        if (folder / "vaults").exists():
            shutil.rmtree(folder / "vaults")
        yield
    finally:
        lock.release()


def disown(folder: Path) -> None:
    """Once a real server has used a folder, no demo may wipe it."""
    (folder / _MARK).unlink(missing_ok=True)
