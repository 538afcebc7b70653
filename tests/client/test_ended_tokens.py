"""What happens to waiting turns when an agent's token ends. The turns are fictional."""

import time
from datetime import timedelta

import pytest

from quadrangle import connection
from quadrangle.agents import installation
from quadrangle.agents.installation import TokenAccess
from quadrangle.client import Client
from quadrangle.hooks import payloads
from quadrangle.hooks.handler import HookHandler
from quadrangle.hooks.spool import Spool

AGENT = "claude-code"
HOUR_NS = 3600 * 10**9


def connect(person, *, private=False):
    """Give the agent a new token, as `quadrangle connect` does."""
    with Client(person.server.url, person.token) as client:
        installation.issue_token(AGENT, client, client.me.get(), TokenAccess("cloud", private))


def load_connection():
    """Return the agent's saved connection."""
    return connection.read(connection.get_path(AGENT))


def reply(text, *, online, session="one"):
    """Run the steps of the hook for a reply. Without `online`, it never reaches the server."""
    payload = {"hook_event_name": "Stop", "session_id": session, "last_assistant_message": text}
    hook_input = payloads.parse_input(AGENT, payload)
    handler = HookHandler(AGENT, load_connection(), hook_input)
    handler.capture()
    if online:
        handler.call_server()


def reply_an_hour_ago(text):
    """Leave a reply in the spool, from an outage an hour ago."""
    reply(text, online=False)
    [path] = Spool(load_connection().state_folder).list_pending()
    path.rename(path.with_name(f"{time.time_ns() - HOUR_NS}-1.json"))


def revoke(person):
    """Revoke the agent's token on the server, and let ten minutes pass there."""
    [token] = [token for token in person.listed("tokens.list") if token["kind"] == "agent"]
    person("tokens.revoke", id=token["id"])
    person.server.clock.now += timedelta(minutes=10)


def list_texts(person):
    """Return the text of each event in the person's memory."""
    return [event["text"] for event in person.listed("memory.list")]


@pytest.mark.parametrize("disconnects", [False, True])
@pytest.mark.parametrize("online", [False, True])
def test_turns_since_a_revocation_are_dropped_and_those_of_an_earlier_outage_arrive(campus, home, online, disconnects):
    connect(campus.mia)
    reply_an_hour_ago("From the outage")
    revoke(campus.mia)
    reply("While revoked", online=online)
    if disconnects:
        installation.revoke_token(AGENT)
    connect(campus.mia)
    reply("Connected again", online=True)
    assert list_texts(campus.mia) == ["From the outage", "Connected again"]
    assert list(home.rglob("retired.json")) == []


def test_a_turn_does_not_stay_on_the_disk_once_the_server_says_that_the_token_has_expired(campus, server, home):
    agent = campus.mia.agent(expires_at=(server.clock.now + timedelta(hours=1)).isoformat())
    connection.save(connection.get_path(AGENT), server.url, agent.token, home / "state")
    reply("In time", online=True)
    server.clock.now += timedelta(hours=1)
    reply("Too late", online=True)
    assert Spool(home / "state").list_pending() == []
    assert list_texts(campus.mia) == ["In time"]


def test_turns_that_no_token_accounts_for_are_not_sent(campus, home):
    connect(campus.mia)
    reply("Of unknown standing", online=False)
    connection.get_path(AGENT).unlink()
    connect(campus.mia)
    reply("Connected again", online=True)
    assert list_texts(campus.mia) == ["Connected again"]


def test_waiting_turns_of_a_token_that_read_something_private_stay_private_under_the_next(campus, server, home):
    campus.mia("memory.record", events=[{"text": "Sneezewort", "private": True}])
    connect(campus.mia, private=True)
    with Client(server.url, load_connection().token) as tool:
        tool.recall.search(query="sneezewort")
    reply_an_hour_ago("It says sneezewort")
    revoke(campus.mia)
    connect(campus.mia)
    reply("Connected again", online=True, session="two")
    assert "It says sneezewort" in list_texts(campus.mia)
    assert list_texts(campus.mia.agent()) == ["Connected again"]


def test_a_session_that_read_something_private_by_a_tool_stays_private_under_the_next_token(campus, server, home):
    campus.mia("memory.record", events=[{"text": "Sneezewort", "private": True}])
    connect(campus.mia, private=True)
    with Client(server.url, load_connection().token) as tool:
        tool.recall.search(query="sneezewort")
    reply("It says sneezewort", online=True)
    connect(campus.mia)
    reply("As I said, sneezewort", online=True)
    reply("A fresh start", online=True, session="two")
    assert list_texts(campus.mia.agent()) == ["A fresh start"]
