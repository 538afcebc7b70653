from datetime import timedelta

import pytest

from service import worker
from tests.support.callers import Checkout
from tests.support.campus import PAGE


@pytest.fixture
def remote(tmp_path):
    """An empty bare repository, at the address to which `platform` is mirrored."""
    Checkout(tmp_path).git("init", "--bare", "north.platform.git")
    return Checkout(tmp_path / "north.platform.git")


@pytest.fixture
def server(start, tmp_path):
    """A server with two mirror remotes: `forge` for any vault, and `desks` for the desk team's vault only."""
    forge = {"url": f"{tmp_path}/{{org}}.{{team}}.git", "zone": "cloud"}
    return start(mirrors={"forge": forge, "desks": {**forge, "vaults": ["north/desk"]}})


def push_mirrors(server):
    """Run the waiting jobs that push to mirrors."""
    for job in worker.list_waiting_jobs(server.dispatcher):
        if job.operation == "mirrors.push":
            assert worker.run_job(server.dispatcher, job)


def test_a_mirror_follows_the_vault_through_a_purge_and_stops_at_its_zones(campus, server, remote):
    def write_and_read_mirror(content):
        """Write the page, run the due jobs, and return the page's content on the mirror."""
        campus.sam("pages.get", vault="platform", path=PAGE)
        campus.sam("pages.put", vault="platform", path=PAGE, content=content)
        push_mirrors(server)
        return remote.git("show", f"main:{PAGE}")

    campus.sam.refused("invalid", "mirrors.set", team="platform", remote="desks")
    campus.sam("mirrors.set", team="platform", remote="forge")
    assert write_and_read_mirror("zebrafinch") == "zebrafinch"
    assert campus.rita("mirrors.get", team="platform")["current"]
    server.operate("north", "vaults.purge", team="platform", steward=campus.sam.email, texts=["zebrafinch"])
    assert write_and_read_mirror("Two") == "Two"
    assert "zebrafinch" not in remote.git("log", "-p", "main")

    campus.sam("zones.set", vault="platform", zones=["on-prem"])
    assert write_and_read_mirror("Three") == "Two"
    assert "zone cloud" in campus.rita("mirrors.get", team="platform")["failure"]
    campus.sam.refused("residency", "mirrors.set", team="platform", remote="forge")
    campus.sam("zones.set", vault="platform", zones=["on-prem", "cloud"])
    server.clock.now += timedelta(minutes=10)
    assert write_and_read_mirror("Four") == "Four"


def test_commits_made_on_the_mirror_are_neither_overwritten_nor_taken_in(campus, server, remote):
    campus.sam("mirrors.set", team="platform", remote="forge")
    push_mirrors(server)
    campus.mia.clone("platform").commit({"stray.md": "A"}).git("push", str(remote.folder), "HEAD:main")
    campus.sam("pages.put", vault="platform", path=PAGE, content="Newer")
    push_mirrors(server)
    assert "commits that the vault lacks" in campus.sam("mirrors.get", team="platform")["failure"]
    assert remote.git("show", "main:stray.md") == "A"
    campus.sam.refused("not_found", "pages.get", vault="platform", path="stray.md")
