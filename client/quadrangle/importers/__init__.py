"""Brings a person's history into their memory: which files each kind has, and one pass over them."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from quadrangle.errors import QuadrangleError
from quadrangle.importers import agent_logs, calendars, json_lines, mail, markdown, transcripts
from quadrangle.importers.records import Bad, Job, Note, Reader, Record


@dataclass(frozen=True)
class Kind:
    read: Reader
    endings: tuple[str, ...]
    recognizes: Callable[[Path], bool] = lambda _: False

    def wants(self, root: Path, path: Path) -> bool:
        """A file that is named is read whatever its name. A folder gives no hidden files, and no links out of it."""
        if path == root:
            return path.is_file()
        if not (path.is_relative_to(root) and (path.name.lower().endswith(self.endings) or self.recognizes(path))):
            return False
        hidden = any(part.startswith(".") or part == "node_modules" for part in path.relative_to(root).parts)
        return not hidden and path.is_file() and path.resolve().is_relative_to(root.resolve())


KINDS = {
    "claude-code": Kind(agent_logs.read_claude_code, (".jsonl",)),
    "codex": Kind(agent_logs.read_codex, (".jsonl", ".jsonl.zst")),
    "transcript": Kind(transcripts.read, (".vtt", ".srt", ".txt", ".md")),
    "calendar": Kind(calendars.read, (".ics", ".ical")),
    "mail": Kind(mail.read, ("mbox", ".eml"), mail.is_mailbox),
    "markdown": Kind(markdown.read, (".md", *markdown.EMBEDDED)),
    "jsonl": Kind(json_lines.read, (".jsonl", ".ndjson")),
}


def files_in(kind: Kind, root: Path) -> tuple[list[Path], list[Record]]:
    """Oldest first, so that a session comes before a fork that copies it; and what is left out."""
    found, closed = [root], list[OSError]()
    for folder, inner, names in os.walk(root, onerror=closed.append) if root.is_dir() else ():
        inner[:] = [name for name in inner if not name.startswith(".")]
        found += (Path(folder, name) for name in names)
    wanted = sorted((path for path in found if kind.wants(root, path)), key=lambda path: (path.stat().st_mtime, path))
    others = set(found[1:]).difference(wanted)
    skipped = [Note("Files skipped, as not of this kind") for path in others if not path.name.startswith(".")]
    return wanted, [*skipped, *(Bad(error.filename, f"{error.strerror}.") for error in closed)]


def records_of(kind: Kind, path: Path, job: Job) -> Iterable[Record]:
    """A file that cannot be read is named, and does not stop the others."""
    try:
        yield from _or_note(kind.read(path, job))
    except UnicodeError:
        yield Bad(str(path), job.misread)
    except (OSError, ValueError, OverflowError) as error:
        yield Bad(str(path), str(getattr(error, "strerror", None) or error))
    except QuadrangleError as error:
        if error.code != "invalid":
            raise
        yield Bad(str(path), str(error))


def _or_note(records: Iterator[Record]) -> Iterator[Record]:
    yield next(records, Note("Files with nothing of this kind in them"))
    yield from records
