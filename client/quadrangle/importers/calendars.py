"""Each occurrence in an .ics file becomes an event. The log only grows, so one that is dropped gets a cancellation."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import recurring_ical_events
from icalendar import Calendar

from quadrangle.events import Event, digest, events_of, label, storable
from quadrangle.importers.records import Bad, Job, Record, events, modified

_AHEAD, _MOST_OCCURRENCES, _MOST_PEOPLE, _DESCRIPTION = timedelta(days=366), 20_000, 30, 20_000
_TOO_OFTEN = {"SECONDLY", "MINUTELY"}


def read(path: Path, job: Job) -> Iterator[Record]:
    text = job.text_of(path).strip()
    if not (text.upper().startswith("BEGIN:VCALENDAR") and text.upper().endswith("END:VCALENDAR")):
        raise ValueError("It must start with BEGIN:VCALENDAR and end with END:VCALENDAR. It may have been cut short.")
    for calendar in Calendar.from_ical(text.encode(), multiple=True):
        series = defaultdict(list)
        for entry in calendar.walk("VEVENT"):
            series[str(entry.get("UID") or digest(entry.to_ical()))].append(entry)
        for uid, entries in series.items():
            place = f"{path}: {label(str(entries[0].get('SUMMARY', uid)))[:60]}"
            try:
                made = [event for each in _occurrences(calendar, entries, job) for event in _event(uid, each, job)]
                revision = _revision(entries, path, job)
            # The library has no one error for what it cannot read.
            except Exception as error:
                yield Bad(place, f"It cannot be read: {error}")
            else:
                whole = any("RECURRENCE-ID" not in entry for entry in entries)
                yield from events(place, _against_memory(_imported(job)[digest(uid)], made, revision, whole))


def _occurrences(calendar: Any, entries: list[Any], job: Job) -> list[Any]:
    """Up to a year past today, or past the last date that the series itself names."""
    alone = Calendar({name: calendar[name] for name in ("X-WR-TIMEZONE",) if name in calendar})
    for entry in entries:
        if "DTSTART" not in entry:
            raise ValueError("it has no DTSTART.")
        start = entry.decoded("DTSTART")
        if (zone := entry["DTSTART"].params.get("TZID")) and isinstance(start, datetime) and start.tzinfo is None:
            raise ValueError(f"its time zone, {zone}, is unknown and not defined in the file.")
        if any(_TOO_OFTEN.intersection(rule["FREQ"]) for rule in _each(entry, "RRULE")):
            raise ValueError("it repeats more than hourly.")
        alone.add_component(entry)
    starts = [_moment(entry.decoded("DTSTART"), job) for entry in entries]
    span = (min(starts) - timedelta(days=2), max(datetime.now(UTC), *starts) + _AHEAD)
    found = recurring_ical_events.of(alone).between(*span)
    if len(found) > _MOST_OCCURRENCES:
        raise ValueError(f"it repeats more than {_MOST_OCCURRENCES:,} times.")
    held = [each for each in found if str(each.get("STATUS")).upper() != "CANCELLED"]
    return sorted(held, key=lambda each: _moment(each.decoded("DTSTART"), job))


def _event(uid: str, entry: Any, job: Job) -> list[Event]:
    first, last = entry.decoded("DTSTART"), entry.decoded("DTEND")
    start, end, all_day = _moment(first, job), _moment(last, job), not isinstance(first, datetime)
    title, location = (label(str(entry.get(name, ""))) for name in ("SUMMARY", "LOCATION"))
    invited = [*_each(entry, "ORGANIZER"), *_each(entry, "ATTENDEE")]
    people = {
        str(each).lower(): _name(each) for each in invited if each.params.get("CUTYPE") not in ("ROOM", "RESOURCE")
    }
    names = list(people.values())[:_MOST_PEOPLE]
    details = {"Where": location, "With": ", ".join(names)}
    lines = [title or "Untitled", *(f"{name}: {value}" for name, value in details.items() if value)]
    confidential = str(entry.get("CLASS")).upper() in ("PRIVATE", "CONFIDENTIAL")
    return events_of(
        "\n".join([*lines, "", storable(str(entry.get("DESCRIPTION", "")))[:_DESCRIPTION]]),
        [f"calendar:{digest(uid, _instant(first), _instant(last), title, location)}"],
        private=confidential or job.is_private(len(people) == 2),
        at=start.isoformat(),
        source="calendar",
        type="appointment",
        actor=next(map(_name, _each(entry, "ORGANIZER")), None),
        data={"series": digest(uid), "title": title, "end": end.isoformat(), "all_day": all_day, "people": names},
    )[:1]


def _against_memory(earlier: list[Event], made: list[Event], revision: list[float], whole: bool) -> Iterator[Event]:
    """Files come in any order, so only a later revision of a whole series cancels, and an earlier one adds nothing."""
    cancelled = {event["data"].get("cancels") for event in earlier}
    outdated = whole and any(event["data"].get("revision", []) > revision for event in earlier)
    known = {event["key"] for event in earlier}
    for event in made:
        while event["key"] in cancelled and not outdated:
            event["key"] += "+"
    held = {event["key"] for event in made} | cancelled
    dropped = [event for event in earlier if event["type"] == "appointment" and event["key"] not in held]
    made = [event for event in made if event["key"] in known] if outdated else made
    for event in [*made, *map(_cancellation, dropped if whole and not outdated else ())]:
        event["data"]["revision"] = revision
        earlier += [] if event["key"] in known else [event]
        yield event


def _cancellation(event: Event) -> Event:
    data = {"series": event["data"]["series"], "cancels": event["key"]}
    text, key = f"Cancelled, moved or renamed: {event['data']['title']}", f"{event['key']}-"
    same = {name: event[name] for name in ("at", "source", "private")}
    return {**same, "text": text, "type": "cancellation", "key": key, "data": data}


def _imported(job: Job) -> dict[str, list[Event]]:
    if "calendar" not in job.memo:
        job.memo["calendar"] = defaultdict(list)
        for event in job.client.items("memory.list", source="calendar", limit=1000):
            if series := (event["data"] or {}).get("series"):
                job.memo["calendar"][str(series)].append(event)
    return job.memo["calendar"]  # type: ignore[no-any-return]


def _revision(entries: list[Any], path: Path, job: Job) -> list[float]:
    stamps = [entry.decoded(name) for entry in entries for name in ("LAST-MODIFIED", "DTSTAMP") if name in entry]
    changed = max((_moment(stamp, job).timestamp() for stamp in stamps), default=0)
    return [changed, max(int(entry.get("SEQUENCE", 0)) for entry in entries), modified(path).timestamp()]


def _moment(when: date, job: Job) -> datetime:
    return job.aware(when if isinstance(when, datetime) else datetime.combine(when, time()))


def _instant(when: date) -> date:
    """The same whichever zone the file, or the computer that imports it, is in."""
    return when.astimezone(UTC) if isinstance(when, datetime) and when.tzinfo else when


def _each(entry: Any, name: str) -> list[Any]:
    found = entry.get(name, [])
    return found if isinstance(found, list) else [found]


def _name(address: Any) -> str:
    return label(str(address.params.get("CN") or str(address).rpartition(":")[2]))
