import base64
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import inspect, text

from backups import data_folder
from backups.create import back_up
from core import engines
from core.errors import Conflict, Residency
from core.settings import Settings
from policy.encryption import decrypt, encrypt
from service import worker
from service.restore import restore
from tests.support import disk
from tests.support.backups import faults_in
from tests.support.campus import PAGE, TEXT
from vaults.git import Repository
from vaults.vault import vault_lock_name

# A restore adds rows to these tables.
TABLES_CHANGED_BY_RESTORE = ["audit", "releases", "revocation_outbox"]


def list_leftovers(target):
    """Return the tables in the target's database, and its data folder if that exists."""
    leftovers = []
    if target.database_url:
        engine = engines.create_postgresql_engine(target.database_url)
        leftovers += inspect(engine).get_table_names()
        engine.dispose()
    if target.data.exists():
        leftovers.append(target.data)
    return leftovers


def read_highest_passage_id(server):
    """Return the highest id in the server's table of passages."""
    with server.overseer.connect() as connection:
        return connection.scalar(text("SELECT max(id) FROM passages"))


def test_a_restored_store_has_every_row_commit_and_token_and_reuses_no_id(campus, server, serve_restored_copy, file):
    mia = campus.mia
    campus.admin("teams.create", slug="bare", name="Bare", steward=mia.email, template=False)
    mia("attachments.add", name="photo.png", content=base64.b64encode(b"\x89PNG\0\xff").decode())
    mia("memory.record", events=[{"text": 'Café \u2028 "\\\n🙂', "data": {"n": 1e-9, "none": None}}, {"text": "5"}])
    [forgotten] = mia("memory.record", events=[{"text": "The last passage"}])["ids"]
    highest = read_highest_passage_id(server)
    mia("memory.forget", id=forgotten)
    encrypted = encrypt(server.settings, "row", {"password": "swordfish"})

    restored = serve_restored_copy()
    assert restored.rows(without=TABLES_CHANGED_BY_RESTORE) == server.rows(without=TABLES_CHANGED_BY_RESTORE)
    assert [row["withheld"] for row in restored.rows()["releases"]] == ["restored"] * 2
    assert decrypt(restored.settings, "row", encrypted) == {"password": "swordfish"}
    assert file.stat().st_mode & 0o777 == 0o600
    assert (restored.settings.data / "secret.key").stat().st_mode & 0o777 == 0o600
    restored_mia = campus.on(restored).mia
    restored_commits = restored_mia.clone("platform").git("log", "--format=%H")
    assert restored_commits == mia.clone("platform").git("log", "--format=%H")
    restored_mia.clone("bare").commit({"first.md": "First"}).push()
    assert read_highest_passage_id(restored) > highest
    assert faults_in(restored.settings) == []


@pytest.mark.slow
def test_a_backup_amid_records_pushes_and_approvals_is_consistent(campus, server, file, target, serve):
    mia = campus.mia
    checkout = campus.otto.clone("desk")
    stop = threading.Event()

    def record(number):
        """Record an event as Mia."""
        mia("memory.record", events=[{"text": f"Event {number}"}])

    def push(number):
        """Push a new page as Otto."""
        checkout.commit({f"p{number}.md": "Pushed"}).push()

    def approve(number):
        """Propose a new page as Mia, and approve it as Sam."""
        proposal = mia("proposals.create", team="platform", path=f"p{number}.md", content=f"{number}\n", summary="Add")
        campus.sam("proposals.approve", id=proposal["id"], revision=proposal["revision"])

    def keep_writing(write, has_written):
        """Call `write` with 0, 1, 2 and so on until `stop` is set."""
        number = 0
        while not stop.is_set():
            write(number)
            has_written.set()
            number += 1

    progress = {write: threading.Event() for write in (record, push, approve)}
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(keep_writing, write, has_written) for write, has_written in progress.items()]
        try:
            for write, has_written in progress.items():
                assert has_written.wait(60), write.__name__
            back_up(server.settings, file)
            assert faults_in(server.settings) == []
        finally:
            stop.set()
    for writer in writers:
        writer.result()  # Raises the writer's exception, if it had one.

    restore(target, file)
    assert faults_in(target) == []
    restored_campus = campus.on(serve(target))
    assert restored_campus.mia.listed("memory.list")
    assert restored_campus.otto("pages.get", vault="desk", path="p0.md")["content"] == "Pushed"
    approved = restored_campus.sam.listed("proposals.list", team="platform", state="approved")
    approved_paths = {proposal["path"] for proposal in approved}
    page_paths = {page["path"] for page in restored_campus.sam.listed("pages.list", vault="platform")}
    assert approved_paths
    assert approved_paths == page_paths - {PAGE}


def test_a_change_whose_ref_has_moved_before_its_rows_is_left_out(campus, server, serve_restored_copy, monkeypatch):
    def move_and_fail(*arguments, move=Repository.move):
        """Move the ref, and then fail before the change is finished in SQL."""
        move(*arguments)
        raise OSError

    with monkeypatch.context() as patch:
        patch.setattr(Repository, "move", move_and_fail)
        assert campus.sam.post("pages.put", {"vault": "platform", "path": PAGE, "content": "Half"}).status_code >= 500
    assert server.rows()["intents"]
    assert faults_in(server.settings) == []
    restored = serve_restored_copy()
    assert campus.on(restored).sam.clone("platform").read(PAGE) == TEXT
    assert restored.rows()["intents"] == []


@pytest.mark.slow
def test_a_backup_that_a_purge_and_an_erasure_overtake_starts_again(campus, server, serve_restored_copy, monkeypatch):
    campus.rita("pages.put", vault="me", path="diary.md", content="sandpiper")
    rita = next(row["id"] for row in server.rows()["people"] if row["email"] == campus.rita.email)
    platform = next(row["store_id"] for row in server.rows()["passages"] if "Escalation" in row["text"])
    purge = {"team": "platform", "steward": campus.sam.email, "texts": ["Call the desk"]}
    pending_deletions = {
        rita: lambda: campus.rita("me.erase", email=campus.rita.email),
        platform: lambda: server.operate("north", "vaults.purge", **purge),
    }

    def delete_then_name_lock(store_id):
        """Run the store's pending deletion just before the backup takes the store's lock."""
        if store_id in pending_deletions:
            delete = pending_deletions.pop(store_id)
            delete()
        return vault_lock_name(store_id)

    monkeypatch.setattr("backups.create.vault_lock_name", delete_then_name_lock)
    restored = serve_restored_copy()
    assert pending_deletions == {}
    assert not disk.holds(restored, "sandpiper")
    assert not disk.holds(restored, "Call the desk")
    assert faults_in(restored.settings) == []


def test_a_restore_repeats_the_erasures_that_were_logged_after_the_backup(campus, server, file, target, serve):
    admin = campus.admin
    mia = campus.mia
    rita = campus.rita
    otto = campus.otto
    sam = campus.sam
    sam("hosting.set", hosted=False)
    sam("hosting.erase", email=sam.email)
    sam("hosting.set", hosted=True)
    texts = {otto: "sandpiper", mia: "whimbrel", rita: "dunlin", sam: "godwit"}
    for person, word in texts.items():
        person("memory.record", events=[{"text": word}])
        person("pages.put", vault="me", path="diary.md", content=word)
    admin("people.hold", email=otto.email, hold=True)
    back_up(server.settings, file)

    admin("people.hold", email=otto.email, hold=False)
    otto("members.set", team="desk", email=sam.email, role="steward")
    otto("me.erase", email=otto.email)
    mia("hosting.set", hosted=False)
    mia("hosting.erase", email=mia.email)
    admin("organization.update", erase_after_days=30)
    admin("people.deactivate", email=rita.email)
    server.clock.now = server.clock.now.replace(month=5)
    for job in worker.list_waiting_jobs(server.dispatcher):
        if "expire" in job.operation:
            assert worker.run_job(server.dispatcher, job)
    log = server.settings.data / "erasures.jsonl"
    assert "@" not in log.read_text()

    assert restore(target, file, [log, log]).catch_up.replayed["erasure"] == 3
    restored = serve(target)
    assert [word for word in texts.values() if disk.holds(restored, word)] == ["godwit"]
    restored_campus = campus.on(restored)
    restored_campus.otto.refused("unauthenticated", "me.get")
    assert restored_campus.mia("pages.get", vault="platform", path=PAGE)["content"] == TEXT
    assert (target.data / "erasures.jsonl").read_text().startswith(log.read_text())
    assert faults_in(target) == []


def test_a_restore_that_is_refused_or_fails_leaves_nothing(campus, server, file, target, monkeypatch):
    campus.mia("zones.set", vault="me", zones=["on-prem"])
    back_up(server.settings, file)
    with pytest.raises(Residency, match=r"may be are: on-prem\."):
        restore(target.model_copy(update={"zone": "cloud"}), file)
    with pytest.raises(Conflict, match="not empty"):
        restore(server.settings, file)
    if target.database_url:
        with pytest.raises(Conflict, match="has tables"):
            restore(Settings(data=target.data, database_url=server.settings.database_url), file)
    assert list_leftovers(target) == []

    def interrupt(_):
        """Check that the half-restored store cannot be opened, and then interrupt the restore."""
        with pytest.raises(Conflict, match="has not finished"):
            data_folder.lock_shared(target)
        raise KeyboardInterrupt

    monkeypatch.setattr(worker, "run_after_restore", interrupt)
    with pytest.raises(KeyboardInterrupt):
        restore(target, file)
    assert list_leftovers(target) == []
