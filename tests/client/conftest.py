import os
import subprocess
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture
def cluster():
    """The client never meets the database, so one kind is enough."""


@pytest.fixture
def quadrangle(tmp_path):
    """Run the installed command in a home of its own, with the caller's token in its environment if one is given."""

    def run(caller, *arguments, feed="", status=0, **variables):
        environment = {**os.environ, "HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "no_proxy": "*"}
        if caller:
            environment |= {"QUADRANGLE_URL": caller.server.url, "QUADRANGLE_TOKEN": caller.token}
        command = [Path(sysconfig.get_path("scripts")) / "quadrangle", *arguments]
        ended = subprocess.run(command, env=environment | variables, input=feed.encode(), capture_output=True)
        assert ended.returncode == status, ended.stderr
        assert b"Traceback" not in ended.stderr
        return (ended.stdout + ended.stderr).decode()

    return run
