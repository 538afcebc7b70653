"""A folder and a database that do not belong together, and a repository that has lost what was acknowledged."""

import shutil
import signal
import subprocess

import pytest
from pydantic import ValidationError

from backups import create, data_folder
from core.errors import Conflict, Unavailable
from core.settings import Settings
from service.commands import backups, invocation, maintenance
from service.wiring import open_database
from tests.support.backups import faults_in
from tests.support.campus import PAGE, TEXT
from vaults.vault import open_repository_in

pytestmark = pytest.mark.slow


@pytest.fixture
def platform(server):
    """Return the git repository of the platform team's vault."""
    north = server.database.read_org_ids_by_slug()["north"]
    [team] = (row for row in server.rows()["teams"] if (row["org_id"], row["slug"]) == (north, "platform"))
    return open_repository_in(server.settings.data, team["org_id"], team["id"])


@pytest.fixture
def command_environment(server, monkeypatch):
    """Point the operator's commands at the server's store, and restore the SIGTERM handler afterwards."""
    monkeypatch.setenv("QUADRANGLE_DATA", str(server.settings.data))
    monkeypatch.setenv("QUADRANGLE_DATABASE_URL", server.settings.database_url or "")
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


def test_nothing_is_written_over_a_missing_repository_and_a_clone_puts_it_back(campus, server, platform):
    clone = campus.mia.clone("platform")
    shutil.rmtree(platform.path)
    campus.mia.refused("unavailable", "pages.put", vault="platform", path="new.md", content="New\n")
    [problem] = faults_in(server.settings)
    assert f"platform store {platform.path.stem}: its repository is missing" in problem

    subprocess.run(["git", "clone", "-q", "--bare", "--no-local", clone.folder, platform.path], check=True)
    campus.mia("pages.put", vault="platform", path="new.md", content="New\n")
    assert campus.mia.clone("platform").read(PAGE) == TEXT
    assert faults_in(server.settings) == []


@pytest.mark.usefixtures("command_environment")
def test_lost_commits_are_given_up_only_by_a_rewind(campus, server, platform):
    before = platform.head()
    campus.mia("pages.put", vault="platform", path="lost.md", content="Dunlin\n")
    platform.move(platform.head(), before)
    campus.mia.refused("unavailable", "pages.put", vault="platform", path="new.md", content="New\n")
    with pytest.raises(Unavailable, match="lost commits"):
        maintenance.reindex()
    assert "lost commits" in faults_in(server.settings)[0]

    maintenance.rewind(platform.path.stem, "north")
    campus.mia("pages.put", vault="platform", path="new.md", content="New\n")
    assert campus.mia.search("dunlin") == []
    assert faults_in(server.settings) == []


def test_a_folder_and_a_database_of_different_stores_are_refused(server, file, tmp_path):
    data_folder.check_paired(server.database, server.settings.data)
    with pytest.raises(Conflict, match="has none"):
        data_folder.check_paired(server.database, tmp_path / "unmounted")
    empty = tmp_path / "empty"
    empty.mkdir()
    with pytest.raises(Conflict, match="holds no store"):
        invocation.open_existing_data(Settings(data=empty))
    with pytest.raises(Conflict, match="not this database's"):
        data_folder.check_paired(open_database(Settings(data=empty)), server.settings.data)
    with pytest.raises(Conflict, match="no organization"):
        create.back_up(Settings(data=empty), file)


@pytest.mark.usefixtures("command_environment")
def test_a_backup_that_is_told_to_stop_leaves_nothing(file, monkeypatch):
    monkeypatch.setattr(create, "vault_lock_name", lambda _: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit):
        backups.backup(file)
    assert list(file.parent.iterdir()) == []


@pytest.mark.usefixtures("command_environment")
def test_a_restore_reports_a_foreign_or_truncated_erasure_log(server, file, target, monkeypatch, capsys):
    backups.backup(file)
    log = file.with_name("erasures.jsonl")
    log.write_text('{"org_id":"f","person_id":"f","at":"2099-03-11T09:00:00Z","account":true}\n{"org_id":"')
    monkeypatch.setenv("QUADRANGLE_DATABASE_URL", target.database_url or "")
    backups.restore(file, [log], target.data)
    output = capsys.readouterr().out
    assert "here too: 0." in output
    assert "1 more are of" in output
    assert "mid-line" in output

    (server.settings.data / "erasures.jsonl").write_text("junk\n")
    [problem] = faults_in(server.settings)
    assert problem.partition(":")[0] == "The revocation log"


def test_a_database_address_with_a_bad_port_is_refused():
    with pytest.raises(ValidationError, match="port"):
        Settings(database_url="postgresql://a@b:c/d")
