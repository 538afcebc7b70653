"""Logs changed and deleted routines and deleted guidance, and repeats those changes after a restore."""

from typing import ClassVar

from sqlmodel import col, select

from core.database import TenantSession
from policy import revocations
from policy.call import Call
from policy.revocations import StoreRevocation
from routines import brief_sources, learned_guidance, schedules
from routines.models import Brief, GuidanceLine, Routine, Run
from routines.operations.status import load_owner, load_owner_routines


class RoutineChange(StoreRevocation, frozen=True):
    """Whether a routine runs, and where its content goes. A built-in routine has a name, since it may lack a row."""

    kind: ClassVar[str] = "routine"

    id: str
    built_in_name: str | None
    enabled: bool
    model: str
    channel: str | None


class RoutineDeletion(StoreRevocation, frozen=True):
    """The deletion of a person's own routine."""

    kind: ClassVar[str] = "routine deleted"

    id: str


class GuidanceDeletion(StoreRevocation, frozen=True):
    """The deletion of a line of learned guidance, whose key is made of ids."""

    kind: ClassVar[str] = "guidance deleted"

    key: str


def record_change(db: TenantSession, routine: Routine) -> None:
    """Log a routine's present settings."""
    change = RoutineChange(
        store_id=routine.owner_id,
        id=routine.id,
        built_in_name=routine.name if routine.prompt is None else None,
        enabled=routine.enabled,
        model=routine.model,
        channel=routine.channel,
    )
    revocations.record(db, change)


def replay_change(call: Call, change: RoutineChange) -> None:
    """Give a routine its logged settings."""
    db = call.transaction()
    for routine in load_owner_routines(db, call).values():
        if routine.id == change.id or routine.name == change.built_in_name:
            routine.sqlmodel_update(change.model_dump(include={"enabled", "model", "channel"}))
            schedules.plan_next_tick(routine, load_owner(db, call).time_zone, call.now)
            db.add(routine)


def delete_routine(db: TenantSession, routine: Routine) -> None:
    """Delete a routine with its runs and briefs, and log that."""
    brief_sources.delete_briefs(db, col(Brief.id).in_(select(Run.id).where(Run.routine_id == routine.id)))
    db.delete(routine)
    revocations.record(db, RoutineDeletion(store_id=routine.owner_id, id=routine.id))


def replay_deletion(call: Call, deletion: RoutineDeletion) -> None:
    """Delete a routine again."""
    routine = call.transaction().get(Routine, deletion.id)
    if routine:
        delete_routine(call.transaction(), routine)


def replay_guidance_deletion(call: Call, deletion: GuidanceDeletion) -> None:
    """Delete a line of guidance again, or keep it from being learned if the backup is older than the line."""
    db = call.transaction()
    line = db.exec(select(GuidanceLine).filter_by(person_id=call.store.id, key=deletion.key)).first()
    if line:
        learned_guidance.erase(db, line)
    else:
        learned_guidance.learn(call, deletion.key, None, [])
