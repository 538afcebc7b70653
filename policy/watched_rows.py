"""Logs each change to the columns that decide access, whichever operation makes it, and repeats such a change.

A table opts in with a `watch` class variable. Only changes made through the ORM's objects are seen, so a bulk
statement must not take anything back. Changes that give something back are logged too, and a replay ends with the
last value: a hold that was placed and lifted is lifted.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import TypeAdapter
from sqlalchemy import event, select
from sqlalchemy.orm import class_mapper
from sqlalchemy.orm.attributes import get_history

from core.database import TenantSession
from core.models import TenantTable
from policy.revocations import Revocation, record


@dataclass(frozen=True)
class Watch:
    """What the revocation log records of a table's rows, whose primary key must hold no content.

    Attributes:
        columns: The columns whose new values are logged. They must hold no content.
        cleared: The columns whose values must not be logged. After a change, a replay sets them to null.
        inserts: Whether a new row is logged. Its key and `columns` must be enough to create it.
        deletes: Whether a row's deletion is logged.
    """

    columns: tuple[str, ...] = ()
    cleared: tuple[str, ...] = ()
    inserts: bool = False
    deletes: bool = False


class RowChange(Revocation, frozen=True):
    """A change to one watched row. `values` is None if the row was deleted."""

    kind: ClassVar[str] = "row"

    table: str
    key: dict[str, Any]
    values: dict[str, Any] | None
    is_new: bool = False


def get_watch(model: type[TenantTable]) -> Watch | None:
    """Return a table's declaration of what is logged, if it has one."""
    return getattr(model, "watch", None)


@event.listens_for(TenantSession, "after_flush")
def _record_changes(db: TenantSession, _: object) -> None:
    """Record what a flush did to watched rows. The rows are locked by now, so entries are in the order of changes."""
    for row in db.deleted:
        watch = get_watch(type(row))
        if watch and watch.deletes:
            record(db, _describe_change(row, None))
    for row in db.new:
        watch = get_watch(type(row))
        if watch and watch.inserts:
            record(db, _describe_change(row, {name: getattr(row, name) for name in watch.columns}, is_new=True))
    for row in db.dirty:
        watch = get_watch(type(row))
        values = _read_changed_values(row, watch) if watch else None
        if values:
            record(db, _describe_change(row, values))


def _read_changed_values(row: TenantTable, watch: Watch) -> dict[str, Any]:
    """Return the values to log for the watched columns that have changed."""
    values = {}
    for name in (*watch.columns, *watch.cleared):
        if get_history(row, name).has_changes():
            values[name] = getattr(row, name) if name in watch.columns else None
    return values


def _describe_change(row: TenantTable, values: dict[str, Any] | None, *, is_new: bool = False) -> RowChange:
    """Return the revocation for a change to a row."""
    key = {column.name: getattr(row, column.name) for column in class_mapper(type(row)).primary_key}
    return RowChange(table=str(row.__tablename__), key=key, values=values, is_new=is_new)


def apply_values(db: TenantSession, model: type[TenantTable], change: RowChange) -> None:
    """Give a row its logged values, creating the row only if the change did.

    A reference to something that the database lacks becomes null, or keeps the row from being created.
    """
    values = {}
    for name, value in (change.values or {}).items():
        if _refers_to_existing_row(db, model, name, value):
            column_type: Any = model.model_fields[name].annotation
            values[name] = TypeAdapter(column_type).validate_python(value)
        else:
            values[name] = None
    row = db.get(model, change.key)
    if row is not None:
        row.sqlmodel_update(values)
    elif change.is_new and all(_refers_to_existing_row(db, model, *item) for item in change.key.items()):
        db.add(model(**change.key, **values))


def _refers_to_existing_row(db: TenantSession, model: type[TenantTable], name: str, value: object) -> bool:
    """Return whether a column's value satisfies the column's foreign keys."""
    for foreign_key in class_mapper(model).columns[name].foreign_keys:
        if db.connection().scalar(select(foreign_key.column).where(foreign_key.column == value)) is None:
            return False
    return True
