import os
import subprocess
from pathlib import Path

import pytest

from tests.support.campus import PAGE, TEXT
from tests.support.programs import node_with
from tests.support.samples import PRIVATE_KEY


@pytest.fixture
def cluster():
    """SQLite only, since this test is about git's protocol."""


def test_the_mobile_client_clones_merges_decides_and_is_told_why_a_push_is_refused(campus, server, tmp_path):
    node, modules = node_with("isomorphic-git")
    folder = tmp_path / "phone"

    def run_mobile_client(*arguments, expected_status=0):
        """Run a command of `mobile.cjs` as Sam, and check its exit status."""
        environment = {**os.environ, "NODE_PATH": str(modules), "TOKEN": campus.sam.token}
        command = [node, Path(__file__).with_name("mobile.cjs"), *arguments]
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
        assert result.returncode == expected_status, result.stdout + result.stderr

    proposal = campus.mia("proposals.create", team="platform", path="new.md", content="Proposed\n", summary="New")
    folder.mkdir()
    run_mobile_client("clone", f"{server.url}/git/north/platform.git")
    campus.mia("pages.put", vault="platform", path=PAGE, content=TEXT.replace("None.", "Some."))
    (folder / PAGE).write_text(TEXT.replace("Restart", "Now update"))
    (folder / "photo.jpg").write_bytes(os.urandom(200_000))
    [file] = folder.glob("proposals/2*.md")
    file.write_text(file.read_text().replace("status: open", "status: approved"))
    run_mobile_client("sync")
    merged = TEXT.replace("None.", "Some.").replace("Restart", "Now update")
    assert campus.mia("pages.get", vault="platform", path=PAGE)["content"] == merged
    assert campus.mia("proposals.get", id=proposal["id"])["state"] == "approved"

    revised = campus.mia("proposals.create", team="platform", path="other.md", content="Seen\n", summary="Other")
    run_mobile_client("sync")
    [file] = folder.glob("proposals/2*.md")
    file.write_text(file.read_text().replace("status: open", "status: approved"))
    campus.mia("proposals.update", id=revised["id"], content="Seen\nUnseen\n")
    run_mobile_client("sync", expected_status=1)
    run_mobile_client("sync", "mine")
    assert campus.mia("proposals.get", id=revised["id"])["state"] == "open"
    assert "was not the current revision" in campus.sam.clone("platform").read(f"proposals/{file.name}")

    (folder / "keys.md").write_text(f"Ours:\n{PRIVATE_KEY}")
    run_mobile_client("sync", expected_status=1)
    assert (folder / "new.md").read_text() == "Proposed\n"
    refusal = campus.sam.listed("refusals.list")[0]
    assert [secret["place"] for secret in refusal["secrets"]] == ["keys.md"]
