"""What one agent's hooks and MCP bridge work with. It only ever holds an agent token."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from quadrangle import files
from quadrangle.errors import QuadrangleError
from quadrangle.events import digest

AGENTS = {"claude-code": "Claude Code", "codex": "Codex", "hermes": "Hermes"}
FOLDER_VARIABLES = {"claude-code": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "hermes": "HERMES_HOME"}
AGENT_TOKEN = "qda_"


class Connection(NamedTuple):
    """`state` holds the spool, and is one person's on one server. `config` has the excluded folders."""

    url: str
    token: str
    state: Path
    config: Path

    def __repr__(self) -> str:
        return f"Connection({self.url!r})"


def location(agent: str) -> Path:
    """An agent that a variable points to other settings has a token of its own there."""
    elsewhere = os.environ.get(FOLDER_VARIABLES[agent])
    profile = f".{digest(Path(elsewhere).expanduser().resolve())[:8]}" if elsewhere else ""
    return files.config_folder() / "agents" / f"{agent}{profile}.json"


def save(agent: str, url: str, token: str, owner: str) -> None:
    """The spool is named for the owner, so what waits in it outlives a token and reaches nobody else."""
    state = files.state_folder() / agent / digest(url, owner)
    files.write(location(agent), json.dumps({"url": url, "token": token, "state": str(state)}).encode())


def read(path: Path) -> Connection:
    mending = f"Run `quadrangle connect {path.name.partition('.')[0]}`."
    try:
        fields = json.loads(path.read_bytes())
        found = Connection(str(fields["url"]), str(fields["token"]), Path(fields["state"]), path.parent.parent)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise QuadrangleError("unauthenticated", f"{path} is missing or damaged. {mending}") from None
    if not found.token.startswith(AGENT_TOKEN):
        raise QuadrangleError("forbidden", f"{path} must hold an agent token. {mending}")
    return found


def for_agent(agent: str) -> Connection:
    """The environment's if it has an agent token. A person's own would hand their private items to the model."""
    url, token = (os.environ.get(f"QUADRANGLE_{name}", "").strip() for name in ("URL", "TOKEN"))
    if url and token.startswith(AGENT_TOKEN):
        return Connection(url.rstrip("/"), token, files.state_folder() / agent / digest(token), files.config_folder())
    if token and not location(agent).exists():
        raise QuadrangleError("forbidden", "A hook needs QUADRANGLE_URL, and an agent token in QUADRANGLE_TOKEN.")
    return read(location(agent))
