"""Links a task to its event and its commitment, and keeps the task in step when those are lost or become private."""

from datetime import UTC, datetime, time, tzinfo

from sqlmodel import col, update

from core.database import TenantSession, in_batches
from memory import privacy, provenance
from memory.models import Commitment
from memory.provenance import TASK, Link, SourcesLost, SourcesMadePrivate, SourcesShared, SourceWithdrawn
from tasks.models import Task

END_OF_DAY = time(23, 59)


def compute_deadline(commitment: Commitment, time_zone: tzinfo) -> datetime | None:
    """Return the end of the day on which a commitment is due, if it has such a day."""
    return datetime.combine(commitment.due, END_OF_DAY, time_zone).astimezone(UTC) if commitment.due else None


def copy_commitment(db: TenantSession, task: Task, commitment: Commitment, time_zone: tzinfo) -> None:
    """Make a task automatic, with a commitment's words, day and first event."""
    task.automatic = True
    task.text = commitment.text
    task.due = compute_deadline(commitment, time_zone)
    task.evidence = provenance.load_links(db, [commitment.id])[commitment.id][0].source_id


def link_task(db: TenantSession, task: Task) -> None:
    """Make a task's sources its event, its commitment, and all that the commitment rests on."""
    links = [Link("event", task.evidence)] if task.evidence else []
    if task.commitment:
        commitment_link = Link("commitment", task.commitment)
        links += [commitment_link, *provenance.trace_origins(db, [commitment_link])[task.commitment]]
    provenance.replace_links(db, task.person_id, TASK, task.id, links)


def follow_lost_sources(event: SourcesLost) -> None:
    """Rewrite each task from what is left of its commitment, or else delete it. An edit takes no written task away."""
    db = event.call.transaction()
    for dependent in event.dependents:
        if dependent.kind != TASK:
            continue
        task = db.get_one(Task, dependent.id)
        commitment = db.get(Commitment, task.commitment) if task.commitment else None
        deleted_ids = dependent.source_ids.difference(event.reworded_ids)
        is_only_edited = deleted_ids <= {task.commitment} and deleted_ids != dependent.source_ids

        if commitment and (deleted_ids or commitment.id in event.reworded_ids):
            copy_commitment(db, task, commitment, event.call.caller.time_zone)
            task.result = None
            link_task(db, task)
        elif commitment is None and is_only_edited and not task.automatic:
            _untie_edited(db, task)
        elif commitment is None:
            _delete(db, task)


def hide_tasks(event: SourcesMadePrivate) -> None:
    """Make private the tasks whose sources have become private."""
    for batch in in_batches(provenance.list_ids(event.dependents, TASK)):
        shared_tasks = update(Task).where(col(Task.id).in_(batch), ~col(Task.private))
        event.call.transaction().exec(shared_tasks.values(private=True, inherits_privacy=True))


def share_tasks(event: SourcesShared) -> None:
    """Share the tasks that were private only because of their sources, once all of those are shared."""
    db = event.call.transaction()
    task_ids = set(provenance.list_ids(event.dependents, TASK))
    shared_ids = []
    for task_id in task_ids - privacy.find_with_private_source(db, task_ids):
        task = db.get_one(Task, task_id)
        if task.inherits_privacy:
            task.private = False
            task.inherits_privacy = False
            shared_ids.append(task.id)
    privacy.share_dependents(event.call, shared_ids)


def follow_withdrawn_commitment(event: SourceWithdrawn) -> None:
    """Delete the untouched automatic task of a commitment that a later reading withdraws, and untie any other task."""
    for task_id in provenance.list_ids(event.dependents, TASK):
        task = event.db.get_one(Task, task_id)
        if task.automatic and task.state == "waiting" and task.attempts == 0:
            provenance.unlink_withdrawn(event.db, task.person_id, task.id)
            event.db.delete(task)
        else:
            task.commitment = None
            task.automatic = False


def _untie_edited(db: TenantSession, task: Task) -> None:
    """Untie a task whose commitment an edit has taken away, if it had one.

    The commitment may have been closed, so the task needs a new go-ahead.
    """
    if task.commitment is None:
        return
    links = provenance.load_links(db, [task.id])[task.id]
    kept_links = [link for link in links if link.source_id != task.commitment]
    provenance.replace_links(db, task.person_id, TASK, task.id, kept_links)
    task.commitment = None
    if task.state in ("ready", "claimed"):
        task.change_state("waiting")


def _delete(db: TenantSession, task: Task) -> None:
    """Delete a task and its links."""
    provenance.remove_links(db, [task.id])
    db.delete(task)
