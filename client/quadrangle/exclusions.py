"""The folders whose agent sessions are neither captured nor imported."""

import os
from collections.abc import Iterable
from pathlib import Path

from quadrangle import files


class Exclusions:
    """A text file with one folder on each line. A folder covers those below it."""

    def __init__(self, config_folder: Path) -> None:
        self.path = config_folder / "excluded.txt"
        lines = self.path.read_text("utf-8-sig", "surrogateescape").splitlines() if self.path.exists() else []
        self.folders = [line.strip() for line in lines if line.strip()]

    def covers(self, folder: str) -> bool:
        return any(_real(folder).is_relative_to(_real(excluded)) for excluded in self.folders)

    def change(self, folders: Iterable[str], *, excluded: bool) -> None:
        named = dict.fromkeys(map(_real, folders))
        self.folders = [folder for folder in self.folders if _real(folder) not in named]
        self.folders += map(str, named) if excluded else []
        files.write(self.path, "".join(f"{folder}\n" for folder in self.folders).encode(errors="surrogateescape"))


def _real(folder: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(folder)))  # noqa: PTH111 - Path raises for an unknown ~name
