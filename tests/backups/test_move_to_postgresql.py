import os
import subprocess
import sys
from itertools import chain

import pytest
from sqlalchemy.exc import DatabaseError

from backups import data_folder
from backups.move_to_postgresql import move
from core.errors import Conflict, Residency
from core.settings import Settings
from service.registry import FEATURES
from service.wiring import build_dispatcher
from tests.support.backups import faults_in, settings_of
from tests.support.campus import PAGE, TEXT
from tests.support.server import Server

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("cluster", [None], ids=["sqlite"])]


def test_a_move_to_postgresql_copies_every_row_and_retires_the_sqlite_file(store, snapshot, screener, postgres, serve):
    embedded = settings_of(store)
    moved = Settings(data=store.data, database_url=postgres.create())
    with data_folder.lock_shared(embedded), pytest.raises(Conflict, match="Stop it"):
        move(moved)
    with Server(store.data, None, screener) as server:
        with pytest.raises(Conflict, match="Stop it"):
            move(moved)
        snapshot.campus.on(server).mia("facts.set", subject="Annexe", predicate="uses", value="WireGuard")
        before = server.rows()
    with pytest.raises(Residency):
        move(moved.model_copy(update={"zone": "mars"}))
    occupied = Settings(data=store.data, database_url=postgres.create())
    build_dispatcher(occupied).runtime.database.engine.dispose()
    with pytest.raises(Conflict, match="has tables"):
        move(occupied)

    assert move(moved).read_bytes().startswith(b"SQLite")
    with pytest.raises(Conflict, match="has moved"):
        data_folder.lock_shared(embedded)
    with pytest.raises(Conflict, match="has moved"):
        move(occupied)
    with pytest.raises(DatabaseError):
        build_dispatcher(embedded)
    server = serve(moved)
    after = server.rows()
    at_start = {operation.name for operation in chain.from_iterable(feature.startup for feature in FEATURES)}
    after["audit"] = [row for row in after["audit"] if row["operation"] not in at_start or row in before["audit"]]
    assert after == before
    mia = snapshot.campus.on(server).mia
    mia("memory.record", events=[{"text": "After the move"}])
    assert mia.clone("platform").read(PAGE) == TEXT
    assert faults_in(moved) == []


def test_the_commands_back_up_sqlite_and_restore_it_into_postgresql(server, postgres, file, tmp_path):
    def run(*arguments, url=""):
        """Run a server command in its own process, on the database at `url` or else on SQLite."""
        command = [sys.executable, "-c", "from service.cli import main; main()", *map(str, arguments)]
        environment = os.environ | {"QUADRANGLE_DATABASE_URL": url}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)

    url = postgres.create()
    data = tmp_path / "new data"
    assert "not encrypted" in run("backup", file, "--data", server.settings.data).stdout
    assert "Applied the revocation log" in run("restore", file, "--data", data, url=url).stdout
    assert faults_in(Settings(data=data, database_url=url)) == []
    next(data.glob("vaults/*/*/HEAD")).unlink()
    verification = run("verify", "--data", data, url=url)
    assert verification.returncode == 1
    assert "damaged" in verification.stdout
