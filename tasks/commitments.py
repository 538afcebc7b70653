"""Ties a task to a commitment, so that the two have one state. `tasks.queries` derives that state."""

from sqlalchemy import ColumnElement
from sqlalchemy.orm import aliased
from sqlmodel import and_, col, or_, select

from core.database import TenantSession
from memory import identity
from memory.items import review, store
from memory.items.store import RECORDED, CommitmentRecorded
from memory.models import Commitment, Provenance
from policy.call import Call
from policy.caller import Caller
from tasks.models import Task
from tasks.sources import link_task

_STATUS_BY_FINAL_STATE = {"done": "done", "skipped": "dismissed"}


def find_commitment_of_event(db: TenantSession, caller: Caller, event_id: str) -> Commitment | None:
    """Return the commitment that an event was recorded as, or else the only one that the caller's person made in it.

    A task that merely cites a colleague's promise, such as one to remind them, does not stand for their work. One that
    cites a closed commitment is new work.
    """
    quoting_ids = select(Provenance.derived_id).where(
        Provenance.store_id == caller.person_id, Provenance.source_id == event_id, Provenance.rank == 0
    )
    is_mine = identity.match_person(db, caller, identity.load_identities(db, caller), "me", col(Commitment.owner_key))
    query = store.select_visible_items(caller, Commitment).where(
        col(Commitment.id).in_(quoting_ids), or_(Commitment.extractor == RECORDED, is_mine)
    )
    candidates = [commitment for commitment in db.exec(query) if not _is_closed(db, caller, commitment)]
    return candidates[0] if len(candidates) == 1 else None


def _is_closed(db: TenantSession, caller: Caller, commitment: Commitment) -> bool:
    """Return whether a commitment's state would make any task of its own done or skipped."""
    is_reported_done = store.is_closed(db, commitment, sees_private=caller.sees_private)
    return is_reported_done or commitment.choice in ("done", "dismissed", "lapsed")


def stands_for(commitment_id: str) -> ColumnElement[bool]:
    """Return the SQL condition that a task is a commitment's: it is tied to that, or to an event that restates it.

    The meeting debrief of stored format 1 recorded such an event, quoting the turn, for each task that it made.
    """
    own_link = aliased(Provenance)
    restating_ids = select(Provenance.derived_id).where(
        own_link.derived_id == commitment_id,
        own_link.rank == 0,
        Provenance.store_id == own_link.store_id,
        Provenance.source_id == own_link.source_id,
        Provenance.derived_kind == "event",
    )
    is_restated = and_(col(Task.commitment).is_not(None), col(Task.evidence).in_(restating_ids))
    return or_(Task.commitment == commitment_id, is_restated)


def review_commitment(call: Call, task: Task, *, is_go_ahead: bool = False) -> None:
    """Record what was just done to a task as the caller's review of its commitment, if it has one."""
    if task.commitment is None:
        return
    db = call.transaction()
    commitment = db.get_one(Commitment, task.commitment)
    status = "open" if is_go_ahead else _STATUS_BY_FINAL_STATE.get(task.state)
    if status:
        review.set_commitment_status(call, commitment, status)
    else:
        review.mark_reviewed(call, commitment, choice=None, is_edit=False)
        store.save_item(db, commitment)


def tie_earlier_tasks(event: CommitmentRecorded) -> None:
    """Tie a new commitment to the tasks that cited its event before that was read, and give it their outcome."""
    db = event.db
    commitment = event.commitment
    is_untied = (Task.person_id == commitment.store_id, Task.evidence == event.event_id, col(Task.commitment).is_(None))
    for task in db.exec(select(Task).where(*is_untied).order_by(col(Task.position))).all():
        task.commitment = commitment.id
        link_task(db, task)
        if task.state in _STATUS_BY_FINAL_STATE and commitment.choice != "done":
            commitment.choice = _STATUS_BY_FINAL_STATE[task.state]
            commitment.reviewed_at = commitment.recorded_at
            store.save_item(db, commitment)
