"""A change to one of an agent's files, which can be shown before it is made."""

import difflib
import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from quadrangle import connection, edits, files
from quadrangle.agents.layout import like_old
from quadrangle.errors import QuadrangleError

NAME = "quadrangle"
Settings = MutableMapping[str, Any]


@dataclass(frozen=True)
class Commands:
    """With whole paths, since an agent that a desktop starts has neither the shell's PATH nor its variables."""

    hook: list[str]
    mcp: list[str]

    @classmethod
    def for_agent(cls, agent: str) -> Self:
        script = Path(sys.argv[0]).absolute()
        program = [str(script)] if script.stem == NAME else [sys.executable, "-P", "-m", NAME]
        where = ["--connection", str(connection.location(agent))]
        return cls([*program, "hook", agent, *where], [*program, "mcp", *where])

    @property
    def hook_line(self) -> str:
        return shlex.join(self.hook)


@dataclass(frozen=True)
class Change:
    """None is a file that does not exist."""

    path: Path
    old: str | None
    new: str | None

    @property
    def diff(self) -> str:
        if self.new is None or self.path.suffix == ".py":
            return f"{'Delete' if self.new is None else 'Write'} {self.path}"
        lines = list(difflib.unified_diff((self.old or "").splitlines(), self.new.splitlines(), n=0, lineterm=""))
        heading = f"{'Create' if self.old is None else 'Change'} {self.path}"
        return "\n".join([heading, *(f"  {line}" for line in lines[2:] if not line.startswith("@@"))])

    def make(self) -> None:
        """A link into someone's dotfiles stays a link, and a file keeps its permissions."""
        if self.new is None and not self.path.is_symlink():
            self.path.unlink()
            return
        mode = 0o600 if self.old is None else self.path.stat().st_mode & 0o777
        nothing = "{}\n" if self.path.suffix == ".json" else ""
        files.write(self.path.resolve(), (self.new or nothing).encode(), mode)


def home(agent: str, default: str) -> Path:
    return Path(os.environ.get(connection.FOLDER_VARIABLES[agent]) or Path.home() / default).expanduser().absolute()


def text_of(path: Path) -> str | None:
    """With its byte-order mark and line ends, so that they can be kept."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise QuadrangleError("invalid", f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from None


def edited(
    path: Path, load: Callable[[str], Any], dump: Callable[[Any, str], str], edit: Callable[[Settings], None]
) -> Change:
    """`dump` is given the old text too, for its layout. A file that needs no change keeps its bytes."""
    old = text_of(path)
    plain = edits.saved_like("", old or "")
    try:
        before, settings = load(plain), load(plain)
        edit(_table(settings, "the top level"))
    except ValueError as error:
        raise QuadrangleError("invalid", f"{path} cannot be changed safely, so nothing was: {error}") from None
    if settings == before:
        return Change(path, old, old)

    def is_right(text: str) -> bool:
        with suppress(ValueError):
            return bool(load(text) == settings)
        return False

    new = like_old(plain, dump(settings, plain) if settings else "", is_right)
    if not is_right(new):
        raise QuadrangleError("invalid", f"{path} is laid out in a way that cannot be changed safely, so nothing was.")
    return Change(path, old, edits.replacing(old or "", new) if new.strip() else None)


def edited_json(path: Path, edit: Callable[[Settings], None]) -> Change:
    def dump(settings: Settings, old: str) -> str:
        indent = re.search(r'^[ \t]+(?=")', old, re.MULTILINE)
        text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False)
        return text.encode(errors="backslashreplace").decode()

    return edited(path, lambda text: json.loads(text.strip() or "{}"), dump, edit)


@contextmanager
def section(settings: Settings, name: str) -> Iterator[Settings]:
    """A table to edit. It is added only if it gets an entry, and removed only if it loses its last."""
    table = settings.get(name)
    table = {} if table is None else _table(table, name)
    had_entries = bool(table)
    yield table
    if table and not had_entries:
        settings[name] = table
    elif had_entries and not table:
        del settings[name]


def set_mcp_server(settings: Settings, table: str, commands: Commands | None, **more: str) -> None:
    """Whatever the person has added to the entry stays."""
    with section(settings, table) as servers:
        present = _table(servers.get(NAME, {}), f"{table}.{NAME}")
        is_ours = "--connection" in present.get("args", ())
        if commands is None:
            if is_ours:
                del servers[NAME]
        elif present and not is_ours:
            raise ValueError(f"it has an MCP server called {NAME} already. Remove or rename that one.")
        else:
            wanted = {**more, "command": commands.mcp[0], "args": commands.mcp[1:]}
            present.update({name: value for name, value in wanted.items() if present.get(name) != value})
            if NAME not in servers:
                servers[NAME] = present


def is_our_hook(hook: object) -> bool:
    command = str(hook.get("command")) if isinstance(hook, MutableMapping) else ""
    return re.search(rf"{NAME}(?:\.exe)?['\"]? hook (?:{'|'.join(connection.AGENTS)})\b", command) is not None


def listed(settings: Settings, name: str) -> list[Any]:
    found = settings.get(name) or []
    if not isinstance(found, list):
        raise ValueError(f"{name} must be a list.")
    return found


def set_list(settings: Settings, name: str, entries: list[Any]) -> None:
    if entries == listed(settings, name):
        return
    if entries:
        settings[name] = entries
    else:
        del settings[name]


def _table(value: object, name: str) -> Settings:
    if not isinstance(value, MutableMapping):
        raise ValueError(f"{name} must be a table of settings.")
    return value
