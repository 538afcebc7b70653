"""The operations that create, change, delete and run a person's or a team's routines."""

from typing import Annotated

from pydantic import AfterValidator, Field

from core import limits
from core.database import TenantSession
from core.errors import Conflict, Invalid, NotFound
from core.schemas import ByName, Done, ForOwnerOrTeam, Slug
from llm.gateway import DEFAULT_MODEL, ModelClient, ModelName, check_model_zone
from policy.call import Call
from policy.operation import operation
from policy.resources import own_store, own_store_or_team
from routines import channels, revocations, runner, schedules
from routines.briefs import RenderedBrief, render_brief
from routines.models import Routine, Run
from routines.operations.status import load_owner, load_owner_routines

Schedule = Annotated[
    str,
    Field(max_length=100, description="A cron line in your time zone, at most hourly, such as `30 7 * * 1-5`."),
    AfterValidator(schedules.validate_schedule),
]
Prompt = Annotated[
    str, Field(pattern=r"\S", max_length=2000, description="What to search for, and what to say about the results.")
]


class OneRoutine(ForOwnerOrTeam, ByName):
    pass


class NewRoutine(ByName):
    schedule: Schedule
    prompt: Prompt
    model: ModelName = DEFAULT_MODEL


class RoutineUpdate(OneRoutine):
    schedule: Schedule | None = None
    enabled: bool | None = None
    model: ModelName | None = None
    prompt: Prompt | None = None
    channel: Slug | None = Field(
        default=None, description="Where to send the routine's briefs: a channel from channels.list, or `none`."
    )


@operation("routines.create", NewRoutine, "routines.manage", own_store, writes=True)
def create_routine(call: Call, args: NewRoutine) -> Done:
    """Add a routine of your own. Each run searches for the prompt, and a model answers the prompt from the results."""
    check_model_zone(call, ModelClient.resolve(call, args.model))
    db = call.transaction()
    routines = load_owner_routines(db, call)
    if args.name in routines:
        raise Conflict("name: you have a routine of this name already.")
    custom_routines = [routine for routine in routines.values() if routine.prompt is not None]
    limits.OWN_ROUTINES.check(len(custom_routines) + 1)

    time_zone = str(call.caller.time_zone)
    routine = Routine(**args.model_dump(), person_id=call.caller.person_id, time_zone=time_zone)
    schedules.plan_next_tick(routine, time_zone, call.now)
    db.add(routine)
    return Done()


@operation("routines.update", RoutineUpdate, "routines.manage", own_store_or_team, writes=True)
def update_routine(call: Call, args: RoutineUpdate) -> Done:
    """Change when a routine runs, turn it off or on, pin it to a model, or have its briefs sent to a channel."""
    model = ModelClient.resolve(call, args.model) if args.model else None
    check_model_zone(call, model)
    db = call.transaction()
    routine = _load_routine(db, call, args.name)
    if args.prompt is not None and routine.prompt is None:
        raise Invalid("prompt: only a routine of your own has a prompt.")
    routine.sqlmodel_update(args.model_dump(exclude={"team", "channel"}, exclude_none=True))
    if args.channel:
        routine.channel = channels.validate_channel_choice(call, args.channel)
    schedules.plan_next_tick(routine, load_owner(db, call).time_zone, call.now)
    db.add(routine)
    revocations.record_change(db, routine)
    return Done()


@operation("routines.delete", ByName, "routines.manage", own_store, writes=True)
def delete_routine(call: Call, args: ByName) -> Done:
    """Delete a routine of your own, with its runs and briefs."""
    db = call.transaction()
    routine = _load_routine(db, call, args.name)
    if routine.prompt is None:
        raise Conflict("This routine is built in. Turn it off with routines.update.")
    revocations.delete_routine(db, routine)
    return Done()


@operation("routines.run", OneRoutine, "routines.run", own_store_or_team, agents=True, writes=True, quotes=True)
def run_routine(call: Call, args: OneRoutine) -> RenderedBrief:
    """Run a routine now, such as `morning-brief`, `meeting-prep` or `weekly-synthesis`, over its usual period.

    The routine reads no more than you may.
    """
    runner.lock_routines(call)
    with call.write() as db:
        db.lock(call.store.id)
        routine = _load_routine(db, call, args.name)
        # A built-in routine may have no row yet, and the run refers to that row.
        db.add(routine)
        db.flush()
        run = Run(**routine.owner_fields, routine_id=routine.id, at=call.now)
        db.add(run)
    return render_brief(runner.execute_run(call, routine, run))


def _load_routine(db: TenantSession, call: Call, name: str) -> Routine:
    """Return the named routine of the owner of the call's store, or raise `NotFound`."""
    routine = load_owner_routines(db, call).get(name)
    if routine is None:
        raise NotFound("routine")
    return routine
