"""The base class of every table, and the declaration of how a table is exported and erased."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlmodel import Field, SQLModel

# On SQLite, a migration can alter a constraint only if the constraint has a name.
SQLModel.metadata.naming_convention = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
}

# Takes a store's id and a path, and returns whether the exporting person may still read that path in that store.
ReadCheck = Callable[[str, str], bool]
# Takes a row's values by column name, and returns the values to export.
ExportFilter = Callable[[dict[str, Any], ReadCheck], dict[str, Any]]


class TenantTable(SQLModel):
    """A row that belongs to one organization. `TenantSession` fills in `org_id` and filters by it."""

    org_id: str = Field(default="")


def _export_whole_row(row: dict[str, Any], may_read: ReadCheck) -> dict[str, Any]:
    """Return the row unchanged. This is the export filter of a table that repeats nothing from other stores."""
    return row


@dataclass(frozen=True)
class TableDataPolicy:
    """A table's declaration of whose rows it holds, which drives export and erasure.

    By default, a person's rows are included in that person's export, and deleted when the person is erased.

    Attributes:
        table: The table's model.
        person_column: The column that holds the id of the person whom a row belongs to. A personal store and a personal
            audit chain have their owner's id. None means that the rows belong to no person, so export and erasure skip
            them.
        secret_columns: The columns that an export leaves out, such as a password's hash.
        skip_export: Whether an export leaves out the whole table, as it does a search index.
        skip_erasure: Whether erasure leaves the rows in place.
        part_of_account: Whether the rows are part of the person's account, and so stay when only the personal store is
            erased.
        rows_per_delete: How many rows one statement of an erasure deletes. It is lower for large rows, and for rows
            that take many others with them.
        export_filter: For rows that repeat text from other stores, removes what the person may no longer read from an
            exported row.
    """

    table: type[TenantTable]
    person_column: str | None = None
    secret_columns: tuple[str, ...] = ()
    skip_export: bool = False
    skip_erasure: bool = False
    part_of_account: bool = False
    rows_per_delete: int = 200
    export_filter: ExportFilter = _export_whole_row
