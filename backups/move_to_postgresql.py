"""Moves a store's rows from SQLite to PostgreSQL. The repositories, the key and the revocation log stay as they are."""

import os
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from backups import data_folder, loading, snapshots
from backups.data_folder import DATABASE_FILE
from core import engines
from core.clock import system_clock
from core.disk import fsync_path
from core.errors import Conflict, Invalid
from core.settings import Settings

OLD_DATABASE_FILE = "quadrangle.db.before-move"


def move(settings: Settings) -> Path:
    """Copy the folder's SQLite database into the empty PostgreSQL database, and return the SQLite file's new path."""
    if not settings.database_url:
        raise Invalid("Set QUADRANGLE_DATABASE_URL to the empty PostgreSQL database to move to.")
    data = settings.data
    data_folder.check_exists(settings.model_copy(update={"database_url": None}))
    # Taking the shared lock refuses an unfinished restore or another move, each with its own message.
    data_folder.lock_shared(settings).close()
    with data_folder.lock_exclusive(data), ExitStack() as resources:
        target = engines.create_postgresql_engine(settings.database_url)
        resources.callback(target.dispose)
        loading.check_empty(target)
        _check_revision(data)
        source = resources.enter_context(closing(sqlite3.connect(data / DATABASE_FILE, timeout=0)))
        _lock_sqlite_file(source, data)
        with snapshots.open_sqlite_snapshot(source) as snapshot:
            manifest = snapshot.build_manifest(system_clock())
            manifest.check_loadable(settings.zone)
            loading.load_rows(target, manifest, snapshot.read_chunks())
        with ExitStack() as undo:
            undo.callback(loading.drop_tables, target)
            loading.analyze_tables(target)
            _replace_database_with_notice(data)
            undo.pop_all()
    fsync_path(data)
    for file in data.glob("jobs.db*"):
        file.unlink()
    return data / OLD_DATABASE_FILE


def _check_revision(data: Path) -> None:
    """Refuse a SQLite file whose revision this version cannot open, before locking the file changes it."""
    with closing(sqlite3.connect(data / DATABASE_FILE)) as source, snapshots.wrap_sqlite(source) as connection:
        snapshots.require_revision(connection)


def _lock_sqlite_file(source: sqlite3.Connection, data: Path) -> None:
    """Fold SQLite's write-ahead log into the file, and keep an exclusive lock on the file until `source` closes.

    SQLite refuses to do so while any other connection has the file open.
    """
    try:
        source.executescript("PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=DELETE; BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise Conflict(data_folder.describe_in_use(data)) from None
        raise


def _replace_database_with_notice(data: Path) -> None:
    """Keep the SQLite file under another name, and put the notice of the move in its place.

    At every moment the usual name has the database or the notice, so no server can create an empty store there.
    """
    notice = data / "moved.partial"
    notice.write_bytes(data_folder.MOVED_NOTICE)
    fsync_path(notice)
    (data / OLD_DATABASE_FILE).unlink(missing_ok=True)
    os.link(data / DATABASE_FILE, data / OLD_DATABASE_FILE)
    notice.replace(data / DATABASE_FILE)
    (data / f"{DATABASE_FILE}-journal").unlink(missing_ok=True)
