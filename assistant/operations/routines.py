"""A person's routines: their schedules, running one, and what they wrote."""

from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlmodel import col, delete, select

from assistant.digest import Section, as_markdown
from assistant.gateway import DEFAULT, Model
from assistant.models import Brief, ModelCall, Routine, Run
from assistant.routines import running, schedules
from core import limits
from core.database import TenantSession
from core.errors import Conflict, Invalid, NotFound, Problem
from core.paging import Listing, Paged, page_of
from core.shapes import ById, Done, Input, Nothing, Output, Slug
from policy.access import readable_stores
from policy.call import Call
from policy.caller import PERSONAL_VAULT, Caller, Delegate
from policy.operation import operation
from policy.resources import administration, own_store
from vaults.models import Page

_KEPT = timedelta(days=30)

Schedule = Annotated[
    str,
    Field(max_length=100, description="A cron line in your time zone, at most hourly, such as `30 7 * * 1-5`."),
    AfterValidator(schedules.checked),
]
Prompt = Annotated[str, Field(pattern=r"\S", max_length=2000, description="What to look up, and what to say of it.")]
ModelName = Annotated[Slug, Field(description="One from models.list, or `default` or `none`.")]


class Named(Input):
    name: Slug


class NewRoutine(Named):
    schedule: Schedule
    prompt: Prompt
    model: ModelName = DEFAULT


class Change(Named):
    schedule: Schedule | None = None
    enabled: bool | None = None
    model: ModelName | None = None
    prompt: Prompt | None = None


class RunEntry(Output):
    id: str
    routine: str
    at: datetime
    scheduled: bool
    outcome: str = Field(description="`waiting`, `ok`, or an error's code.")
    detail: str | None
    model: str | None


class RoutineEntry(Output):
    name: str
    title: str
    schedule: str
    enabled: bool
    model: str | None = Field(description="As chosen. Null for a routine that has no use for one.")
    endpoint: str | None = Field(description="The model that this comes to now, if any.")
    own: bool
    prompt: str | None = Field(description="Only humans are shown it.")
    next_at: datetime | None
    last: RunEntry | None


class Written(Output):
    text: str = Field(description="As Markdown.")
    sections: list[Section]


class BriefEntry(Written):
    id: str
    routine: str
    title: str
    at: datetime


def _own(db: TenantSession, call: Call) -> dict[str, Routine]:
    return schedules.of_person(db, call.caller.person_id, str(call.caller.time_zone), call.now)


def _named(db: TenantSession, call: Call, name: str) -> Routine:
    if (routine := _own(db, call).get(name)) is None:
        raise NotFound("routine")
    return routine


def _run_entry(run: Run, name: str) -> RunEntry:
    return RunEntry(**run.model_dump(), routine=name, scheduled=run.tick is not None)


def _endpoint(call: Call, routine: Routine) -> str | None:
    try:
        return model.name if (model := Model.chosen(call, routine.model)) else None
    except Invalid:
        return None


def _written(brief: Brief) -> Written:
    sections = running.sections_of(brief)
    return Written(text=as_markdown(brief.title, sections), sections=sections)


@operation("routines.list", "memory.read", own_store, agents=True)
def list_routines(call: Call, args: Nothing) -> Listing[RoutineEntry]:
    """Your routines, each with its schedule, its model and its last run."""
    entries = []
    with call.read() as db:
        for routine in _own(db, call).values():
            kind, runs = (
                running.kind_of(routine),
                select(Run).where(Run.routine_id == routine.id, Run.outcome != "waiting"),
            )
            last = db.exec(runs.order_by(col(Run.at).desc(), col(Run.id)).limit(1)).first()
            entries.append(
                RoutineEntry(
                    **routine.model_dump(include={"name", "schedule", "enabled", "next_at"}),
                    title=kind.title,
                    model=routine.model if kind.uses_a_model else None,
                    endpoint=_endpoint(call, routine) if kind.uses_a_model else None,
                    own=routine.prompt is not None,
                    prompt=routine.prompt if call.caller.kind == "human" else None,
                    last=_run_entry(last, routine.name) if last else None,
                )
            )
    return Listing(items=entries)


@operation("routines.create", "routines.manage", own_store, writes=True)
def create(call: Call, args: NewRoutine) -> Done:
    """Add a routine of your own. It searches for its prompt, and its model answers the prompt from what it finds."""
    running.check_zone(call, Model.chosen(call, args.model))
    db = call.transaction()
    if args.name in (present := _own(db, call)):
        raise Conflict("name: you have a routine of this name already.")
    limits.OWN_ROUTINES.check(1 + sum(routine.prompt is not None for routine in present.values()))
    routine = Routine(**args.model_dump(), person_id=call.caller.person_id, time_zone="")
    db.add(schedules.plan(routine, str(call.caller.time_zone), call.now))
    return Done()


@operation("routines.update", "routines.manage", own_store, writes=True)
def update(call: Call, args: Change) -> Done:
    """Change when a routine runs, turn it off or on, or pin it to a model."""
    running.check_zone(call, Model.chosen(call, args.model) if args.model else None)
    db = call.transaction()
    routine = _named(db, call, args.name)
    if args.prompt is not None and routine.prompt is None:
        raise Invalid("prompt: only a routine of your own has one.")
    routine.sqlmodel_update(args.model_dump(exclude_none=True))
    db.add(schedules.plan(routine, str(call.caller.time_zone), call.now))
    return Done()


@operation("routines.delete", "routines.manage", own_store, writes=True)
def remove(call: Call, args: Named) -> Done:
    """Delete a routine of your own, with its runs and what they wrote."""
    db = call.transaction()
    routine = _named(db, call, args.name)
    if routine.prompt is None:
        raise Conflict("This routine is built in. Turn it off with routines.update.")
    db.delete(routine)
    return Done()


@operation("routines.run", "routines.run", own_store, agents=True, writes=True)
def run_now(call: Call, args: Named) -> Written:
    """Run a routine now, such as `morning-brief`, `meeting-prep` or `weekly-synthesis`, over its usual window. It
    reads no more than you may."""
    call.hold(f"routines-{call.caller.person_id}")
    with call.runtime.database.write(call.caller.org_id) as db:
        db.lock(call.caller.person_id)
        db.add(routine := _named(db, call, args.name))
        db.flush()
        db.add(run := Run(person_id=routine.person_id, routine_id=routine.id, at=call.now))
    return _written(running.perform(call, routine, run))


@operation("routines.runs", "memory.read", own_store, agents=True)
def list_runs(call: Call, args: Paged) -> Listing[RunEntry]:
    """Your routines' runs of the last 30 days, newest first."""
    with call.read() as db:
        own = select(Run).where(Run.person_id == call.caller.person_id)
        runs, after = page_of(db, own, [Run.at, Run.id], args, descending=True)
        names = {routine.id: name for name, routine in _own(db, call).items()}
    return Listing(items=[_run_entry(run, names[run.routine_id]) for run in runs], next=after)


def _may_read(db: TenantSession, caller: Caller, brief: Brief) -> bool:
    reached = {store.id: store for store in readable_stores(caller, None)[0]}
    for store_id, folders in brief.stores.items():
        if (store := reached.get(store_id)) is None:
            return False
        if store.folders is not None and (folders is None or not all(store.covers(f"{each}/") for each in folders)):
            return False
    if caller.sees_private:
        return True
    sources = (source for each in running.sections_of(brief) for line in each.lines for source in line.sources)
    quoted = (db.get(Page, (caller.person_id, source.path)) for source in sources if source.vault == PERSONAL_VAULT)
    return not (brief.private or any(page and page.private for page in quoted))


@operation("inbox.list", "memory.read", own_store, agents=True)
def list_briefs(call: Call, args: Paged) -> Listing[BriefEntry]:
    """What your routines wrote in the last 30 days, newest first. One that drew on a vault that you may no longer
    read is left out, so a reply may be shorter than `limit` and still have a `next`."""
    with call.read() as db:
        own = select(Brief).where(Brief.person_id == call.caller.person_id)
        briefs, after = page_of(db, own, [Brief.at, Brief.id], args, descending=True)
        entries = [
            BriefEntry(**brief.model_dump(include={"id", "routine", "title", "at"}), **dict(_written(brief)))
            for brief in briefs
            if _may_read(db, call.caller, brief)
        ]
    return Listing(items=entries, next=after)


@operation("routines.plan", "server.operate", administration, writes=True, only="operator")
def plan(call: Call, args: Nothing) -> Done:
    """Queue a run for each routine whose tick has come."""
    schedules.queue_ticks(call.transaction(), call.now)
    return Done()


@operation("routines.start", "server.operate", administration, only="operator")
def start(call: Call, args: ById) -> Done:
    """Hand a queued run to its owner's agent. If the owner may no longer have it, the run records why."""
    with call.read() as db:
        run = db.get(Run, args.id)
    if run is None:
        return Done()
    call.entry.chain, call.entry.resource = run.person_id, run.id
    try:
        call.dispatch(Delegate(call.caller.org_id, run.person_id, "routines"), "routines.perform", {"id": run.id})
    except Problem as problem:
        with call.runtime.database.write(call.caller.org_id) as db:
            if (run := db.get(Run, args.id)) and run.outcome == "waiting":
                run.outcome, run.detail = problem.code, problem.detail
    return Done()


@operation("routines.perform", "routines.run", own_store, agents=True, only="routine")
def perform(call: Call, args: ById) -> Done:
    """Do a queued run, unless it has been done. One that a crash cut off is done again, and repeats no write."""
    call.hold(f"routines-{call.caller.person_id}")
    with call.runtime.database.write(call.caller.org_id) as db:
        run = db.get(Run, args.id)
        if run is None or run.person_id != call.caller.person_id or run.outcome != "waiting":
            return Done()
        run.overtaken, routine = False, db.get_one(Routine, run.routine_id)
    running.perform(call, routine, run)
    return Done()


@operation("routines.tidy", "server.operate", administration, writes=True, only="operator")
def tidy(call: Call, args: Nothing) -> Done:
    """Delete old runs, with what they wrote, and old records of model calls."""
    for table in (Run, ModelCall):
        call.transaction().exec(delete(table).where(col(table.at) < call.now - _KEPT))
    return Done()
