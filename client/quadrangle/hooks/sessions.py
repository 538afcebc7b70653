"""What hooks remember of a session between calls: hashes and a cursor, and no text."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from quadrangle import files
from quadrangle.conversation import Conversation
from quadrangle.events import digest

_IDLE_SECONDS, _KEPT_SECONDS = 30 * 60, 90 * 24 * 3600


class Session:
    """`last` identifies the latest capture, since a hook that is set up twice runs twice."""

    def __init__(self, agent: str, state: Path, name: str) -> None:
        self._path = state / "sessions" / f"{digest(name)}.json"
        self._unfinished = self._path.with_suffix(".open")
        try:
            saved = dict(json.loads(self._path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            saved = {}
        self.conversation = Conversation(agent, name, saved.get("said"), saved.get("knows_private", False))
        self.cursor: str | None = saved.get("cursor")
        self.last: str | None = saved.get("last")

    def save(self) -> None:
        said, knows_private = self.conversation.said, self.conversation.knows_private
        fields = {"said": said, "knows_private": knows_private, "cursor": self.cursor, "last": self.last}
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
