"""What hooks remember of a session between calls: hashes and a cursor, and no text."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from quadrangle import files
from quadrangle.conversation import Conversation
from quadrangle.events import digest

_IDLE_SECONDS, _KEPT_SECONDS = 30 * 60, 90 * 24 * 3600


class Session:
    """`last` identifies the latest capture, since a hook that is set up twice runs twice.

    What a model has read stays with it. So a session that was once in an excluded folder stays `excluded`.
    """

    def __init__(self, agent: str, state: Path, name: str, folder: str) -> None:
        self._path = state / "sessions" / f"{digest(name)}.json"
        self._unfinished, self._folder = self._path.with_suffix(".open"), digest(folder)
        saved = _read(self._path)
        self.conversation = Conversation(agent, name, saved.get("said"), saved.get("knows_private", False))
        self.cursor: str | None = saved.get("cursor")
        self.last: str | None = saved.get("last")
        self.excluded: bool = saved.get("excluded", False)

    def inherit(self, parent: str) -> None:
        """A fork that does not name its parent may come from any session in its folder."""
        earlier = [_read(path) for path in self._path.parent.glob(f"{digest(parent) if parent else '*'}.json")]
        for saved in (saved for saved in earlier if parent or saved.get("folder") == self._folder):
            self.conversation.knows_private |= bool(saved.get("knows_private") or saved.get("excluded"))

    def save(self) -> None:
        own = {"cursor": self.cursor, "last": self.last, "excluded": self.excluded, "folder": self._folder}
        fields = {**own, "said": self.conversation.said, "knows_private": self.conversation.knows_private}
        files.write(self._path, json.dumps(fields).encode(), durable=False)

    def owe_recap(self, owed: bool) -> None:
        if owed:
            files.write(self._unfinished, self.conversation.session.encode(), durable=False)
        else:
            self._unfinished.unlink(missing_ok=True)


def abandoned(state: Path) -> Iterator[str]:
    """The sessions that are owed a recap and have gone quiet, since one that is killed never says that it ended."""
    for path in (state / "sessions").glob("*"):
        with suppress(FileNotFoundError):
            idle = time.time() - path.stat().st_mtime
            if path.suffix == ".open" and idle > _IDLE_SECONDS:
                yield path.read_text("utf-8")
                path.unlink()
            elif idle > _KEPT_SECONDS:
                path.unlink()


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
