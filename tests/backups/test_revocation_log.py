"""When the revocation log is written, how a restore finds it, and what `verify` learns from it."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from backups.create import back_up
from core.errors import Conflict, Residency
from core.settings import Settings
from policy import audit
from policy.audit_heads import AuditHeadWriter
from service import worker
from service.restore import prepare_copy, restore
from service.wiring import build_dispatcher
from tests.support.backups import faults_in, settings_of
from tests.support.campus import PAGE

pytestmark = pytest.mark.slow
on_sqlite = pytest.mark.parametrize("cluster", [None], ids=["sqlite"])


def list_members(campus):
    """Return the first names of the members of `platform`."""
    return [member["name"].split()[0] for member in campus.sam.listed("members.list", team="platform")]


def remove(campus, person):
    """Remove a person from `platform`."""
    campus.sam("members.remove", team="platform", email=person.email)


@on_sqlite
def test_a_call_that_fails_at_its_commit_is_not_repeated(campus, server, file, restore_campus, monkeypatch):
    def flush_and_fail(db, entries, append=audit.append_entries):
        """Fail after the call's changes have been sent to the database."""
        append(db, entries)
        if entries[0].outcome == "ok":
            raise RuntimeError

    back_up(server.settings, file)
    with monkeypatch.context() as patch:
        patch.setattr(audit, "append_entries", flush_and_fail)
        campus.sam.refused("internal", "members.remove", team="platform", email=campus.mia.email)
    remove(campus, campus.rita)
    assert list_members(restore_campus()) == ["Mia", "Sam"]


@on_sqlite
def test_a_change_that_cannot_be_logged_is_not_acknowledged_and_is_logged_later(
    snapshot, start, file, tmp_path, target, serve
):
    disk = tmp_path / "other-disk"
    disk.mkdir()
    server = start(revocation_log=disk / "log.jsonl")
    campus = snapshot.campus.on(server)
    back_up(server.settings, file)
    disk.rename(tmp_path / "unmounted")
    problem = campus.sam.refused("unavailable", "members.remove", team="platform", email=campus.rita.email)
    assert "revocation log" in problem["detail"]
    (tmp_path / "unmounted").rename(disk)
    assert worker.run_due(server.dispatcher)
    restore(target, file)
    assert list_members(campus.on(serve(target))) == ["Mia", "Sam"]


@on_sqlite
def test_a_restore_needs_a_log_that_is_as_new_as_the_backup(campus, server, file, target, tmp_path, restore_campus):
    log = server.settings.data / "erasures.jsonl"
    older_copy = shutil.copy(log, tmp_path / "older.jsonl")
    back_up(server.settings, file)
    remove(campus, campus.rita)
    moved_log = log.rename(tmp_path / "moved.jsonl")
    for logs in ([], [older_copy]):
        with pytest.raises(Conflict, match="--revocations-lost"):
            restore(target, file, logs)
    assert not target.data.exists()
    assert list_members(restore_campus(Settings(data=tmp_path / "lost"), log_is_lost=True)) == ["Mia", "Rita", "Sam"]
    assert list_members(restore_campus(logs=[moved_log])) == ["Mia", "Sam"]


@on_sqlite
def test_a_second_restore_keeps_what_the_restored_server_took_back(campus, server, file, tmp_path, restore_campus):
    back_up(server.settings, file)
    remove(campus, campus.rita)
    remove(restore_campus(Settings(data=tmp_path / "first")), campus.mia)
    assert list_members(restore_campus(Settings(data=tmp_path / "second"))) == ["Sam"]
    (tmp_path / "second").rename(tmp_path / "moved")
    with pytest.raises(Conflict, match="An earlier restore continued"):
        restore(Settings(data=tmp_path / "third"), file)
    assert list_members(restore_campus(logs=[tmp_path / "moved/erasures.jsonl"])) == ["Sam"]


@on_sqlite
@pytest.mark.parametrize("is_declared", [True, False])
def test_what_happens_in_a_trial_does_not_reach_a_real_restore(
    is_declared, campus, server, file, tmp_path, restore_campus
):
    back_up(server.settings, file)
    remove(restore_campus(Settings(data=tmp_path / "trial"), is_trial=is_declared), campus.mia)
    if not is_declared:
        remove(campus, campus.rita)
    assert "Mia" in list_members(restore_campus())


@on_sqlite
def test_a_store_that_is_in_use_again_is_not_erased_by_a_later_restore(campus, server, file, tmp_path, restore_campus):
    mia = campus.mia
    earlier_file = tmp_path / "earlier.tar.zst"
    back_up(server.settings, earlier_file)
    mia("hosting.set", hosted=False)
    mia("hosting.erase", email=mia.email)
    mia("hosting.set", hosted=True)
    mia("memory.record", events=[{"text": "A new start"}])
    back_up(server.settings, file)
    restore(Settings(data=tmp_path / "first"), earlier_file)
    assert restore_campus().mia.search("start")


@on_sqlite
def test_a_restore_is_refused_in_a_zone_that_was_excluded_after_the_backup(campus, server, file, target):
    back_up(server.settings, file)
    campus.mia("zones.set", vault="me", zones=["on-prem"])
    with pytest.raises(Residency, match="narrowed"):
        restore(target.model_copy(update={"zone": "cloud"}), file)
    assert not target.data.exists()


@on_sqlite
def test_a_snapshot_that_is_put_back_is_noticed_and_caught_up(snapshot, store, start, tmp_path, serve):
    log = shutil.move(store.data / "erasures.jsonl", tmp_path / "log.jsonl")
    copy = Settings(data=shutil.copytree(store.data, tmp_path / "copy"), revocation_log=log)
    campus = snapshot.campus.on(start(revocation_log=log))
    remove(campus, campus.rita)
    campus.sam("pages.put", vault="platform", path=PAGE, content="Later\n")
    [fault] = faults_in(copy)
    assert "lacks its last logged commit" in fault
    assert prepare_copy(copy).vaults_with_lost_commits == 1
    assert faults_in(copy) == []
    assert list_members(campus.on(serve(copy))) == ["Mia", "Sam"]


def test_verify_notices_a_cut_audit_tail_even_after_the_chain_has_grown_again(campus, server):
    heads = server.dispatcher.runtime.get_component(AuditHeadWriter)
    campus.mia("me.get")
    heads.save()
    assert faults_in(server.settings) == []
    with server.overseer.begin() as connection:
        connection.execute(text("DELETE FROM audit WHERE operation = 'me.get'"))
    for _ in range(2):
        [fault] = faults_in(server.settings)
        assert "altered or removed" in fault
        assert not campus.mia("audit.verify")["intact"]
        heads.save()
    assert campus.sam("audit.verify")["intact"]


@on_sqlite
def test_verify_notices_a_log_that_is_missing_but_not_one_whose_old_lines_were_deleted(store):
    log = store.data / "erasures.jsonl"
    log.write_text(log.read_text().splitlines(keepends=True)[-1])
    assert faults_in(settings_of(store)) == []
    log.unlink()
    [fault] = faults_in(settings_of(store))
    assert "is missing" in fault


def test_a_server_does_not_start_if_the_disk_of_its_log_is_not_mounted(tmp_path):
    with pytest.raises(Conflict, match="Is it mounted"):
        build_dispatcher(Settings(data=tmp_path / "data", revocation_log=tmp_path / "unmounted/log.jsonl"))


@pytest.mark.parametrize("cluster", ["postgresql"], indirect=True)
def test_replicas_share_one_log_while_a_backup_is_made(campus, server, start, file, restore_campus):
    replicas = [campus, campus.on(start())]
    owners = [replica.mia for replica in replicas] + [replica.otto for replica in replicas]
    agents = [owner.agent() for owner in owners * 4]
    with ThreadPoolExecutor(len(owners) + 1) as pool:
        work = [pool.submit(back_up, server.settings, file)]
        work += [pool.submit(agent, "tokens.surrender") for agent in agents]
    for done in work:
        done.result()
    restored_server = restore_campus().mia.server
    revoked_ids = {token["id"] for token in restored_server.rows()["tokens"] if token["revoked_at"]}
    assert revoked_ids == {agent.token_id for agent in agents}
