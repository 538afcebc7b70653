"""Finds, and removes, the provenance links of things that no longer exist."""

from typing import Any

from sqlalchemy import JSON, ColumnElement, column, table
from sqlmodel import and_, col, delete, func, or_, select

from core.database import TenantSession
from core.ids import ID_LENGTH
from memory.items.store import TABLES_BY_KIND
from memory.models import Provenance
from memory.provenance import BRIEF, DRAFT, GUIDANCE, SUMMARY, TASK
from recall.index import IndexRebuild

# Tables are named here, since `backups` may not import every feature's models.
_TABLE_NAMES_BY_KIND = {
    "event": "events",
    "fact": "facts",
    "job": "model_jobs",
    SUMMARY: "summaries",
    TASK: "tasks",
    **{kind: str(model.__tablename__) for kind, model in TABLES_BY_KIND.items()},
}
_DERIVED_ID = col(Provenance.derived_id)


def count_dangling_links(db: TenantSession, store_id: str) -> int:
    """Return how many of a store's links belong to nothing."""
    return db.exec(select(func.count(_DERIVED_ID)).where(Provenance.store_id == store_id, _is_dangling())).one()


def delete_dangling_links(rebuild: IndexRebuild) -> None:
    """Delete those of a store's links that belong to nothing."""
    is_dangling = (col(Provenance.store_id) == rebuild.store_id, _is_dangling())
    with rebuild.call.read() as db:
        derived_ids = db.exec(select(Provenance.derived_id).where(*is_dangling).distinct()).all()
    with rebuild.call.write() as db, db.allow_steps():
        db.lock(rebuild.store_id)
        for batch in db.in_steps(derived_ids):
            statement = delete(Provenance).where(_DERIVED_ID.in_(batch), *is_dangling)
            db.exec(statement, execution_options={"synchronize_session": False})


def _is_dangling() -> ColumnElement[bool]:
    """Return the condition that a link's derived thing is not stored. A mark, such as a tombstone, has none to lose."""
    is_stored_by_kind = {kind: _has_row(name, _DERIVED_ID) for kind, name in _TABLE_NAMES_BY_KIND.items()}
    is_stored_by_kind[BRIEF] = _has_row("briefs", func.substr(_DERIVED_ID, 1, ID_LENGTH))
    is_stored_by_kind[GUIDANCE] = _has_row("guidance_lines", _DERIVED_ID, column("text").is_not(None))

    requests = table("requested_jobs", column("job_id"))
    is_stored_by_kind["requested_job"] = select(requests.c.job_id).where(requests.c.job_id == _DERIVED_ID).exists()

    set_aside = table("set_aside", column("row", JSON))
    is_set_aside = select(set_aside.c.row).where(set_aside.c.row["id"].as_string() == _DERIVED_ID).exists()
    is_queued = _has_row("proposals", _DERIVED_ID, column("queued"))
    is_stored_by_kind[DRAFT] = or_(_has_row("drafts", _DERIVED_ID), is_queued, is_set_aside)
    return or_(*(and_(Provenance.derived_kind == kind, ~is_stored) for kind, is_stored in is_stored_by_kind.items()))


def _has_row(table_name: str, row_id: Any, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Return the condition that a table has a row with this id, which meets the conditions."""
    rows = table(table_name, column("id"))
    return select(rows.c.id).where(rows.c.id == row_id, *conditions).exists()
