import json
import os
import subprocess

import pytest

from tests.support.programs import QUADRANGLE


@pytest.fixture
def cluster():
    """The client never meets the database, so one kind is enough."""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home of the test's own, for this process and those that it starts. No real agent's settings are in reach."""
    for name in [name for name in os.environ if name.startswith(("XDG_", "CLAUDE", "CODEX", "HERMES", "ANTHROPIC"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")
    return tmp_path


def variables_of(caller):
    return {"QUADRANGLE_URL": caller.server.url, "QUADRANGLE_TOKEN": caller.token} if caller else {}


@pytest.fixture
def quadrangle(home):
    """Run the installed command, with the caller's token in its environment if one is given."""

    def run(caller, *arguments, feed="", status=0, **variables):
        environment = {**os.environ, **variables_of(caller), **variables}
        ended = subprocess.run([QUADRANGLE, *arguments], env=environment, input=feed.encode(), capture_output=True)
        assert ended.returncode == status, ended.stdout + ended.stderr
        assert b"Traceback" not in ended.stderr
        return (ended.stdout + (b"" if "--json" in arguments else ended.stderr)).decode()

    return run


@pytest.fixture
def hook(home):
    """Run an agent's hook with this input, and return its answer."""

    def run(caller, agent, event, session="one", variables=(), **fields):
        given = {"hook_event_name": event, "session_id": session, "cwd": str(home / "billing"), **fields}
        environment = {**os.environ, **variables_of(caller), **dict(variables)}
        command, feed = [QUADRANGLE, "hook", agent], json.dumps(given).encode()
        ended = subprocess.run(command, env=environment, input=feed, capture_output=True, check=True, timeout=60)
        return json.loads(ended.stdout or "{}")

    return run


@pytest.fixture
def imported(home, campus, monkeypatch, capsys):
    """Import as Mia, in this process to save its start, and return the report."""
    from quadrangle import cli

    def run(kind, path, *flags, caller=campus.mia, status=0):
        for name, value in variables_of(caller).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(
            "sys.argv", ["quadrangle", "import", kind, *map(str, [path] if path else []), "--json", *flags]
        )
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed
        return json.loads(printed.out)

    return run
