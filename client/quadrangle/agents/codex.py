"""Codex's hooks are in `hooks.json`, in Claude Code's form, and its MCP servers in `config.toml`."""

from pathlib import Path

import tomlkit

from quadrangle.agents.changes import Change, Commands, edited, edited_json, home, set_mcp_server
from quadrangle.agents.claude_code import set_hooks


def folder() -> Path:
    return home("CODEX_HOME", ".codex")


def changes(commands: Commands | None) -> list[Change]:
    return [
        edited_json(folder() / "hooks.json", lambda settings: set_hooks(settings, commands)),
        edited(
            folder() / "config.toml",
            tomlkit.parse,
            lambda settings, _: tomlkit.dumps(settings),
            lambda settings: set_mcp_server(settings, "mcp_servers", commands),
        ),
    ]
