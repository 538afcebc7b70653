"""The database, SQLite or PostgreSQL, and sessions that read and write only one organization's rows."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, lru_cache
from itertools import islice
from typing import Any, TypeVar, cast

import psycopg
from sqlalchemy import (
    ColumnElement,
    Engine,
    Executable,
    String,
    Table,
    column,
    delete,
    event,
    insert,
    select,
    table,
    tuple_,
)
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import LoaderCriteriaOption, ORMExecuteState, class_mapper, with_loader_criteria
from sqlmodel import Session

from core import engines
from core.models import TenantTable
from core.settings import Settings
from core.steps import Steps
from core.write_lock import FairLock

T = TypeVar("T")

# How many small rows a bulk statement writes, after which a step may end.
ROWS_PER_STATEMENT = 2000

_MAX_CACHED_TENANT_ENTRIES = 1024
_ADVISORY_LOCK_KEY_BYTES = 8
_MAX_KEYS_PER_BATCH = 10
_MAX_VALUES_PER_KEYED_BATCH = 100
_SCRUB_BUSY_MILLISECONDS = 100
_SCRUB_ATTEMPTS = 200
_SCRUB_PAUSE_SECONDS = 0.2


class TenantSession(Session):
    """A session that is confined to one organization, the tenant.

    The session adds a filter on `org_id` to every ORM query, join, update and delete, and sets `org_id` on every row
    that it writes.

    Attributes:
        steps: The hold on the write lock, if this is a write to SQLite.
        exit_stack: What a write holds until after its last commit.
    """

    def __init__(self, engine: Engine, org_id: str) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.org_id = org_id
        self.is_replaying = False
        # After the commit, `Database.write` calls each of these with itself and the organization's id.
        self.after_commit_actions: set[Callable[[Database, str], None]] = set()
        self.steps: Steps | None = None
        self.exit_stack = ExitStack()
        # The name of each advisory lock that this session holds, and whether the lock is shared.
        self._held_locks: set[tuple[str, bool]] = set()

    def insert_many(self, model: type[TenantTable], rows: Sequence[dict[str, Any]]) -> None:
        """Insert rows in bulk, without the cost of an ORM object for each row. Pending changes are flushed first."""
        if not rows:
            return
        self.flush()
        for batch in self.in_steps(rows, ROWS_PER_STATEMENT):
            self.connection().execute(_build_insert(model), [{**row, "org_id": self.org_id} for row in batch])

    def insert_tuples(self, model: type[TenantTable], names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
        """Insert tuples of values for the columns in `names`, straight through the database driver.

        This is the fastest insert. Nothing converts the values, so they must be numbers, text or bytes.
        """
        if not rows:
            return
        connection = self.connection()
        column_names = ["org_id", *names]
        quoted_columns = ", ".join(map(connection.dialect.identifier_preparer.quote, column_names))
        placeholder = "?" if connection.dialect.name == "sqlite" else "%s"
        placeholders = ", ".join([placeholder] * len(column_names))
        statement = f"INSERT INTO {model.__tablename__} ({quoted_columns}) VALUES ({placeholders})"
        for batch in self.in_steps(rows, ROWS_PER_STATEMENT):
            self.connection().exec_driver_sql(statement, [(self.org_id, *row) for row in batch])

    def run_without_orm(self, statement: Executable, **values: object) -> Sequence[Any]:
        """Run a statement without the ORM, which is too slow for hot paths, and return its rows.

        No tenant filter is added. The statement must filter by the bind parameter `tenant`, which this method sets to
        the session's organization. `values` are the other bind parameters.
        """
        return self.connection().execute(statement, {**values, "tenant": self.org_id}).all()

    def run_on_sqlite(self, sql: str) -> list[Any]:
        """Run a query straight through SQLite's driver, with the tenant as its one parameter, and return its rows."""
        connection = cast(sqlite3.Connection, self.connection().connection.driver_connection)
        return connection.execute(sql, [self.org_id]).fetchall()

    @contextmanager
    def allow_steps(self, before_commit: Callable[[], None] | None = lambda: None) -> Iterator[None]:
        """Let the block commit wherever it uses `in_steps`, `unlocked`, `delete_in_steps` or a bulk insert.

        Use this where every step leaves whole data. Any other long write uses `policy.changes.write_in_steps`.
        """
        if self.steps is None:
            yield
            return
        outer_action = self.steps.before_commit
        self.steps.before_commit = before_commit
        try:
            yield
        finally:
            self.steps.before_commit = outer_action

    def in_one_step(self) -> AbstractContextManager[None]:
        """Keep the block's writes in one transaction, even where steps are allowed."""
        return self.allow_steps(before_commit=None)

    def in_steps(self, values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
        """Yield the values in lists of at most `size`. Where steps are allowed, a step may end between two lists."""
        for number, batch in enumerate(in_batches(values, size)):
            if number:
                self.end_step_if_due()
            yield batch

    def in_steps_by_key(self, values: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[list[T]]:
        """Yield the values in lists as `in_steps` does, for work that is done once for each key in a list."""
        batch: list[T] = []
        keys = set()
        for value in values:
            keys.add(key(value))
            if len(keys) > _MAX_KEYS_PER_BATCH or len(batch) == _MAX_VALUES_PER_KEYED_BATCH:
                yield batch
                self.end_step_if_due()
                batch = []
                keys = {key(value)}
            batch.append(value)
        if batch:
            yield batch

    def end_step_if_due(self) -> None:
        """Commit and let other writers go first, if steps are allowed and the current step has done its share."""
        if self.steps:
            self.steps.end_if_due()

    def unlocked(self, *, when: bool = True) -> AbstractContextManager[None]:
        """End the step, where steps are allowed, so that the block reads and computes without the write lock.

        This costs a commit, so `when` says whether the block is long enough to be worth one.
        """
        return self.steps.unlocked() if self.steps and when else nullcontext()

    def delete_in_steps(
        self, target: type[TenantTable] | Table, *conditions: ColumnElement[bool], size: int = 200
    ) -> int:
        """Delete the rows that meet the conditions, `size` at a time on SQLite, and return their number."""
        rows = target if isinstance(target, Table) else cast(Table, class_mapper(target).local_table)
        conditions = (rows.c.org_id == self.org_id, *conditions)
        self.flush()
        if self.steps is None:
            return self.connection().execute(delete(rows).where(*conditions)).rowcount
        some_keys = select(*rows.primary_key).where(*conditions).limit(size).correlate(None)
        statement = delete(rows).where(tuple_(*rows.primary_key).in_(some_keys))
        total = 0
        while True:
            count = self.connection().execute(statement).rowcount
            total += count
            if count < size:
                return total
            self.end_step_if_due()

    def lock(self, name: str, *, shared: bool = False) -> None:
        """Take the organization's lock called `name`, and hold it until this write transaction ends.

        Only PostgreSQL needs the lock. SQLite has one writer at a time, so a write there excludes all other writes.
        """
        if self.get_bind().dialect.name != "postgresql" or (name, shared) in self._held_locks:
            return
        digest = hashlib.sha256(f"{self.org_id}/{name}".encode()).digest()
        key = int.from_bytes(digest[:_ADVISORY_LOCK_KEY_BYTES], signed=True)
        engines.take_advisory_lock(self.connection(), key, shared=shared)
        self._held_locks.add((name, shared))


@cache
def _build_insert(model: type[TenantTable]) -> Executable:
    """Return the INSERT statement for a model's table."""
    return insert(class_mapper(model).local_table)  # type: ignore[arg-type]


@event.listens_for(TenantSession, "do_orm_execute")
def _filter_by_tenant(state: ORMExecuteState) -> None:
    """Limit an ORM statement to the rows of the session's organization."""
    assert isinstance(state.session, TenantSession)
    state.statement = state.statement.options(_build_tenant_filter(state.session.org_id))


@lru_cache(maxsize=_MAX_CACHED_TENANT_ENTRIES)
def _build_tenant_filter(org_id: str) -> LoaderCriteriaOption:
    """Return the ORM option that limits every table in a statement, aliases included, to one organization."""
    # SQLAlchemy first calls the lambda with the unmapped base class, which has no column attribute.
    return with_loader_criteria(
        TenantTable, lambda model: getattr(model, "org_id", column("org_id")) == org_id, include_aliases=True
    )


@event.listens_for(TenantSession, "before_flush")
def _set_tenant_on_rows(session: TenantSession, *_: object) -> None:
    """Set `org_id` on every new or changed row, so that a session cannot write a row into another organization."""
    for row in (*session.new, *session.dirty):
        row.org_id = session.org_id


class Database:
    """The server's database, which hands out sessions for one organization at a time.

    Attributes:
        settings: The settings that the database was opened with.
        is_sqlite: Whether the database is SQLite in the data folder, rather than a PostgreSQL server.
        engine: The connection pool. It adds no tenant filter, so request handlers use `read` and `write` instead.
        write_engine: The same pool, with transactions that begin as writes. Migrations and restores use it.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._is_replaying = False
        self.is_sqlite = settings.database_url is None
        if settings.database_url:
            self.engine = engines.create_postgresql_engine(settings.database_url)
        else:
            self.engine = engines.create_sqlite_engine(settings.data)
        self.write_engine = self.engine.execution_options(writes=True)
        self._engine_with_options = lru_cache(maxsize=_MAX_CACHED_TENANT_ENTRIES)(self.engine.execution_options)
        # This lock serializes a process's writes to SQLite, whose own busy handler would make waiting threads poll.
        self._write_lock: AbstractContextManager[object] = FairLock()

    @contextmanager
    def read(self, org_id: str) -> Iterator[TenantSession]:
        """Open a session for reading one organization's rows."""
        engine = self._engine_with_options(tenant=org_id, reads=True)
        with TenantSession(engine, org_id) as db:
            yield db

    @contextmanager
    def write(self, org_id: str) -> Iterator[TenantSession]:
        """Open a write transaction for one organization, which is on disk when the block ends.

        Keep the block short, and never open a second write inside it: on SQLite, every other write waits for the block.
        """
        engine = self._engine_with_options(tenant=org_id, writes=True)
        db = TenantSession(engine, org_id)
        db.is_replaying = self._is_replaying
        with db.exit_stack, ExitStack() as write_lock, db:
            if self.is_sqlite:
                db.steps = Steps(db, self._write_lock, self.settings.data)
                write_lock.callback(db.steps.release)
                db.steps.begin()
            yield db
            db.commit()
        for action in db.after_commit_actions:
            action(self, org_id)

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """Mark this block's writes as a replay of the revocation log, so that they are not logged again."""
        self._is_replaying = True
        try:
            yield
        finally:
            self._is_replaying = False

    def read_org_ids_by_slug(self) -> dict[str, str]:
        """Return each organization's id by its slug. This is the only read that crosses tenants."""
        query = select(column("slug", String), column("org_id", String)).select_from(table("organizations"))
        engine = self._engine_with_options(tenant=engines.EVERY_ORGANIZATION, reads=True)
        with engine.connect() as connection:
            return {row.slug: row.org_id for row in connection.execute(query)}

    def close(self) -> None:
        """Close the pool's connections."""
        self.engine.dispose()

    def is_available(self) -> bool:
        """Return whether the database answers a query, and whether PostgreSQL also accepts a write."""
        try:
            self.read_org_ids_by_slug()
            if not self.is_sqlite:
                engines.probe_postgresql_write(self.engine)
        except (SQLAlchemyError, psycopg.Error):
            return False
        return True

    def scrub(self) -> None:
        """Empty SQLite's write-ahead log, which can still hold deleted text. Do nothing on PostgreSQL.

        In the database file itself, the `secure_delete` setting has already overwritten deleted text with zeros.
        """
        if not self.is_sqlite:
            return
        with self.engine.connect().execution_options(bare=True) as connection:
            # The log is emptied only once its readers have ended, and writers must not wait for those all along.
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_SCRUB_BUSY_MILLISECONDS}")
            try:
                for _ in range(_SCRUB_ATTEMPTS):
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
                    with self._write_lock:
                        is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                    if not is_busy:
                        return
                    time.sleep(_SCRUB_PAUSE_SECONDS)
            finally:
                # The pool must not hand out a connection that has the short timeout.
                connection.invalidate()


def in_batches(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Yield the values in lists of at most `size`. The default size is small enough for one SQL `IN (...)`."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
