"""Passing time for routines, and what they read."""

import json
from datetime import timedelta

from service import worker
from service.dispatch import Request


def pass_time(server, **span):
    """Move the clock, and do what has come due as the worker does, but without its queue."""
    server.clock.now += timedelta(**span)
    assert worker.run_due(server.dispatcher)
    while jobs := worker.list_waiting_jobs(server.dispatcher):
        for job in jobs:
            assert worker.run_job(server.dispatcher, job)


def only_for(person, server):
    """Turn off everyone else's routines, which would take most of a test's time."""
    pass_time(server, seconds=0)
    with server.overseer.execution_options(writes=True).begin() as connection:
        others = f"SELECT id FROM people WHERE email <> '{person.email}'"
        connection.exec_driver_sql(f"UPDATE routines SET next_at = NULL WHERE person_id IN ({others}) OR team_id <> ''")


def none_scheduled(server):
    """Create everyone's routines, and then unschedule them all."""
    pass_time(server, seconds=0)
    with server.overseer.execution_options(writes=True).begin() as connection:
        connection.exec_driver_sql("UPDATE routines SET next_at = NULL")


def meeting(person, session, *turns, **fields):
    """Record a meeting from turns of the form "Speaker: text", and return the events' ids."""
    events = []
    for turn in turns:
        speaker, text = turn.split(": ", 1)
        events.append(
            {"actor": speaker, "text": text, "source": "transcript", "private": False, "session": session, **fields}
        )
    return person("memory.record", events=events)["ids"]


def follow(person, text, **fields):
    """Record or edit one message, as a connector does."""
    event = {"text": text, "key": "message", "source": "teams", **fields}
    person.server.dispatcher.dispatch(Request("memory.follow", {"events": [event]}, person.token, "routine"))


def claiming(*claims):
    """Return a model's reply that makes these claims, each given as (text, line) or as (text, line, quote).

    A claim without a quote is its own quote.
    """
    statements = []
    for text, line, *quote in claims:
        statements.append({"evidence": [{"line": line, "quote": quote[0] if quote else text}], "text": text})
    return json.dumps({"claims": statements})


def run(person, name):
    """Run one of the person's routines now, and return its text."""
    return person("routines.run", name=name)["text"]


def revising(new, old="Restart the client.", page="platform/runbooks/vpn.md"):
    """Return a model's reply to a `revise` job, with one edit."""
    return json.dumps({"edits": [{"page": page, "old": old, "new": new}]})
