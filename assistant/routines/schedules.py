"""When routines are due: cron lines, read on the person's wall clock."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from croniter import CroniterError, croniter
from sqlmodel import col, func, select
from sqlmodel.sql.expression import SelectOfScalar

from assistant.models import Routine, Run
from assistant.routines.built_in import BUILT_IN
from core.database import TenantSession
from tenancy.models import Person

_AT_MOST_HOURLY = re.compile(r"\d\d?( [\dA-Za-z*,/-]+){4}")
_PRESENT = (col(Person.active), col(Person.joined_at).is_not(None))


def checked(schedule: str) -> str:
    schedule = " ".join(schedule.split())
    try:
        if _AT_MOST_HOURLY.fullmatch(schedule) and croniter(schedule, datetime.now(UTC)).get_next():
            return schedule
    except CroniterError:
        pass
    raise ValueError("must be a cron line with one minute, such as `30 7 * * 1-5` for 7:30 on weekdays")


def next_tick(schedule: str, time_zone: str, after: datetime) -> datetime:
    """A time that the clocks repeat comes once, and one that they skip comes an hour late."""
    zone = ZoneInfo(time_zone)
    ticks = croniter(schedule, after.astimezone(zone).replace(tzinfo=None, fold=0))
    while (tick := ticks.get_next(datetime).replace(tzinfo=zone).astimezone(UTC)) <= after:
        pass
    return tick  # type: ignore[no-any-return]


def plan(routine: Routine, time_zone: str, now: datetime) -> Routine:
    routine.time_zone = time_zone
    routine.next_at = next_tick(routine.schedule, time_zone, now) if routine.enabled else None
    return routine


def of_person(db: TenantSession, person_id: str, time_zone: str, now: datetime) -> dict[str, Routine]:
    """By name. A built-in one that has no row yet is given as it would be, and not added."""
    rows = {
        row.name: row for row in db.exec(select(Routine).where(Routine.person_id == person_id).order_by(Routine.name))
    }
    return {
        name: rows.get(name)
        or plan(Routine(person_id=person_id, name=name, schedule=BUILT_IN[name].schedule, time_zone=""), time_zone, now)
        for name in dict.fromkeys([*BUILT_IN, *rows])
    }


def _unplanned() -> SelectOfScalar[Person]:
    """Those who have joined or moved since their routines were planned, or who lack one that a release added."""
    planned = select(func.count()).where(
        Routine.person_id == Person.id, Routine.time_zone == Person.time_zone, col(Routine.name).in_(BUILT_IN)
    )
    return select(Person).where(*_PRESENT, planned.scalar_subquery() < len(BUILT_IN))


def _due(now: datetime) -> SelectOfScalar[Routine]:
    return select(Routine).where(col(Routine.next_at) <= now, Routine.person_id == Person.id, *_PRESENT)


def needs_planning(db: TenantSession, now: datetime) -> bool:
    return bool(db.exec(_due(now).limit(1)).first() or db.exec(_unplanned().limit(1)).first())


def queue_ticks(db: TenantSession, now: datetime) -> None:
    """A tick becomes a run in the transaction that plans the next. Several that were missed make one run."""
    for person in db.exec(_unplanned().limit(100)).all():
        routines = of_person(db, person.id, person.time_zone, now).values()
        db.add_all(
            each if each.time_zone == person.time_zone else plan(each, person.time_zone, now) for each in routines
        )
    for routine in db.exec(_due(now).order_by(col(Routine.next_at)).limit(1000)).all():
        # A clock that is set back can plan a tick again.
        if not db.exec(select(Run.id).where(Run.routine_id == routine.id, Run.tick == routine.next_at)).first():
            db.add(Run(person_id=routine.person_id, routine_id=routine.id, tick=routine.next_at, at=now))
        plan(routine, routine.time_zone, now)


def waiting(db: TenantSession) -> list[str]:
    return list(
        db.exec(select(Run.id).where(Run.outcome == "waiting", col(Run.tick).is_not(None)).order_by(col(Run.tick)))
    )
