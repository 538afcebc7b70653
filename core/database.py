"""The database, SQLite or PostgreSQL, and sessions that read and write only one organization's rows."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, lru_cache
from itertools import islice
from typing import Any, TypeVar

import psycopg
from sqlalchemy import Engine, Executable, String, column, event, insert, select, table
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import LoaderCriteriaOption, ORMExecuteState, class_mapper, with_loader_criteria
from sqlmodel import Session

from core import engines
from core.models import TenantTable
from core.settings import Settings

T = TypeVar("T")

_MAX_CACHED_TENANT_ENTRIES = 1024
_ADVISORY_LOCK_KEY_BYTES = 8


class TenantSession(Session):
    """A session that is confined to one organization, the tenant.

    The session adds a filter on `org_id` to every ORM query, join, update and delete, and sets `org_id` on every row
    that it writes.
    """

    def __init__(self, engine: Engine, org_id: str) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.org_id = org_id
        self.is_replaying = False
        # After the commit, `Database.write` calls each of these with itself and the organization's id.
        self.after_commit_actions: set[Callable[[Database, str], None]] = set()
        # The name of each advisory lock that this session holds, and whether the lock is shared.
        self._held_locks: set[tuple[str, bool]] = set()

    def insert_many(self, model: type[TenantTable], rows: Sequence[dict[str, Any]]) -> None:
        """Insert rows in bulk, without the cost of an ORM object for each row. Pending changes are flushed first."""
        if not rows:
            return
        self.flush()
        tenant_rows = [{**row, "org_id": self.org_id} for row in rows]
        self.connection().execute(_build_insert(model), tenant_rows)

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
        connection.exec_driver_sql(statement, [(self.org_id, *row) for row in rows])

    def run_without_orm(self, statement: Executable, **values: object) -> Sequence[Any]:
        """Run a statement without the ORM, which is too slow for hot paths, and return its rows.

        No tenant filter is added. The statement must filter by the bind parameter `tenant`, which this method sets to
        the session's organization. `values` are the other bind parameters.
        """
        return self.connection().execute(statement, {**values, "tenant": self.org_id}).all()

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
        self._write_lock: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()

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
        with self._write_lock, TenantSession(engine, org_id) as db, db.begin():
            db.is_replaying = self._is_replaying
            yield db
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
        with self._write_lock, self.engine.connect().execution_options(bare=True) as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def in_batches(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Yield the values in lists of at most `size`. The default size is small enough for one SQL `IN (...)`."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
