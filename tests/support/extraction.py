"""Records fictional meetings, runs the worker's part of extraction, and answers model jobs as an agent would."""

from datetime import timedelta

from service import worker
from tests.support.server import START

BUDGET_MEETING = (
    "Ada Okafor: So the tansy contract, we are not renewing it, the budget is 40,000.",
    "Ben Ruiz: Then the greenhouse lease can run for twenty five months.",
    "Cleo Marsh: Fine. And I sit in Elm 12 these days.",
)


def meet(person, session, *turns, days_ago=1, private=False, **fields):
    """Record a meeting from turns of the form "Speaker: text", a second apart, and return the events' ids.

    The meeting is shared however few speak, unless `private` is true, or is None to leave that to the server.
    """
    events = []
    for number, turn in enumerate(turns):
        speaker, text = turn.split(": ", 1)
        at = START - timedelta(days=days_ago) + timedelta(seconds=number)
        event = {"actor": speaker, "text": text, "source": "transcript", "session": session, "at": at.isoformat()}
        events.append(event | {"private": private} | fields)
    return person("memory.record", events=events)["ids"]


def note(person, text, days_ago=0, **fields):
    """Record one note, and return its id."""
    at = START - timedelta(days=days_ago)
    return person("memory.record", events=[{"text": text, "at": at.isoformat(), **fields}])["ids"][0]


def list_extraction_jobs(server):
    """Return the worker's waiting jobs that belong to extraction."""
    return [job for job in worker.list_waiting_jobs(server.dispatcher) if job.operation.startswith("extraction.")]


def extract(server):
    """Do what the worker would do for extraction, until nothing is due."""
    while jobs := list_extraction_jobs(server):
        for job in jobs:
            assert worker.run_job(server.dispatcher, job)


def rebuild_stale_names(server):
    """Do what the worker would do for the stores whose names a migration has marked as stale."""
    for job in worker.list_waiting_jobs(server.dispatcher):
        if job.operation == "recall.rebuild_names":
            assert worker.run_job(server.dispatcher, job)


def cite(events, *quotes):
    """Return the evidence for quotes, each from the first of a job's events that has those words."""
    evidence = []
    for quote in quotes:
        event = next(event for event in events if quote in event["text"])
        evidence.append({"event": event["id"], "quote": quote})
    return evidence


def do_job(agent, **lists):
    """Claim the next job and submit these lists, in which each item's `quotes` become its evidence."""
    job = agent("model_jobs.claim", kind="extract")
    events = [*job["input"]["earlier"], *job["input"]["events"]]
    result = {}
    for name, items in lists.items():
        result[name] = [{"evidence": cite(events, *item.get("quotes", ())), **item} for item in items]
    return agent("model_jobs.submit", id=job["id"], result=result)


def texts(person, operation, **fields):
    """Return the text of each item that a list operation gives."""
    return [item["text"] for item in person.listed(operation, **fields)]
