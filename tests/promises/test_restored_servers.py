"""What a restored server does by itself, before anyone can repeat what the backup lacks."""

from datetime import timedelta

from backups.create import back_up
from core.settings import Settings
from service import worker
from service.restore import restore
from tests.support import disk
from tests.support.server import Server


def run_expiry(server):
    """Run the waiting jobs that erase deactivated people."""
    for job in worker.list_waiting_jobs(server.dispatcher):
        if job.operation == "people.expire":
            assert worker.run_job(server.dispatcher, job)


def test_a_restore_without_its_log_leaves_time_to_place_a_legal_hold_again(campus, server, screener, tmp_path):
    admin = campus.admin
    rita = campus.rita
    backup_file = tmp_path / "campus.tar.zst"
    rita("memory.record", events=[{"text": "dunlin"}])
    admin("people.deactivate", email=rita.email)
    server.clock.now += timedelta(days=89)
    back_up(server.settings, backup_file)
    admin("people.hold", email=rita.email, hold=True)
    server.clock.now += timedelta(days=2)
    run_expiry(server)
    assert disk.holds(server, "dunlin")

    target = Settings(data=tmp_path / "restored")
    (server.settings.data / "erasures.jsonl").unlink()
    restore(target, backup_file, clock=server.clock, log_is_lost=True)
    with Server(target.data, None, screener) as restored:
        restored.clock.now = server.clock.now
        run_expiry(restored)
        assert disk.holds(restored, "dunlin")
        restored.clock.now += timedelta(days=90)
        run_expiry(restored)
        assert not disk.holds(restored, "dunlin")
