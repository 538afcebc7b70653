"""Every read by an agent is in "What my agents read". All the data is fictional."""

import pytest

from core.schemas import NoInput, Output
from policy.operation import operation
from policy.resources import own_store
from service.agent_reads.contents import DESCRIBERS
from service.agent_reads.plain_replies import get_item_type, may_hold_content
from service.dispatch import Sender
from service.registry import OPERATIONS
from tests.support.campus import PAGE
from tests.support.extraction import BUDGET_MEETING, meet, note


def replay_latest(person, operation_name):
    """Return the lines of the only receipt that the person's agents have for an operation."""
    receipts = person.listed("receipts.list", agents=True)
    [receipt] = [receipt for receipt in receipts if receipt["operation"] == operation_name]
    return person("receipts.get", id=receipt["id"])["lines"]


def test_every_reply_that_an_agent_can_get_is_described_or_declared_plain():
    undescribed = []
    for name, registered in OPERATIONS.items():
        is_for_tokens = registered.agents and registered.surfaces != {"routine"}
        if is_for_tokens and may_hold_content(registered.output) and get_item_type(registered.output) not in DESCRIBERS:
            undescribed.append(name)
    assert undescribed == [], "Add each one's reply to DESCRIBERS or PLAIN_REPLIES, in service/agent_reads."


class Gossip(Output):
    text: str


@operation("gossip.get", NoInput, "memory.read", own_store, agents=True)
def get_gossip(call, args) -> Gossip:
    """Return other text to a caller with private access, as an operation that nobody has described."""
    return Gossip(text="secret" if call.caller.sees_private else "")


def test_an_operation_that_nobody_described_is_recorded_and_judged_all_the_same(campus, server, monkeypatch):
    monkeypatch.setattr("service.dispatch.OPERATIONS", {**OPERATIONS, get_gossip.name: get_gossip})
    trusted = campus.mia.agent(private=True)
    server.dispatcher.call_as(Sender(trusted.token), get_gossip)
    assert [line["origin"] for line in replay_latest(campus.mia, "gossip.get")] == ["other"]
    assert trusted("me.get")["has_read_private"]


def test_a_receipt_names_what_was_read_and_holds_none_of_its_text(campus, server):
    mia = campus.mia
    event_id = note(mia, "The tansy order is late.")
    fact_id = mia("facts.set", subject="Tansy", predicate="supplier", value="Greenhouse Ltd")["id"]
    scout = mia.agent(name="Scout")
    scout("memory.list")
    scout("facts.list")
    scout("journal.get")
    scout("pages.get", vault="platform", path=PAGE)
    scout("pages.get", vault="me", path="generated/why/tansy.md")
    scout("graph.get")

    [event] = replay_latest(mia, "memory.list")
    assert event["id"] == event_id
    assert event["item"]["text"] == "The tansy order is late."
    assert [line["id"] for line in replay_latest(mia, "facts.list")] == [fact_id]
    assert [line["path"] for line in replay_latest(mia, "journal.get")] == ["generated/journal/2030-03-11.md"]
    assert [line["origin"] for line in replay_latest(mia, "graph.get")] == ["graph"]
    assert {receipt["agent"] for receipt in mia.listed("receipts.list")} == {"Scout"}
    assert "tansy" not in repr(server.rows()["receipts"]).lower()


def test_a_persons_own_reads_and_an_agents_plain_calls_leave_no_receipt(campus):
    mia = campus.mia
    agent = mia.agent()
    note(agent, "The tansy order is late.")
    agent("me.get")
    agent("tasks.claim")
    mia("memory.list")
    assert mia.listed("receipts.list") == []


def test_a_model_job_is_recorded_with_its_events(campus):
    event_ids = meet(campus.mia, "budget", *BUDGET_MEETING)
    campus.mia.agent()("model_jobs.claim", compact=True)
    lines = replay_latest(campus.mia, "model_jobs.claim")
    assert [line["id"] for line in lines if line["origin"] == "event"] == event_ids


def test_a_receipt_names_nothing_of_a_team_that_its_owner_has_left(campus):
    mia = campus.mia
    proposal = mia("proposals.create", team="platform", path=PAGE, append="More.", summary="More")
    mia.agent()("proposals.list", team="platform")
    assert replay_latest(mia, "proposals.list")[0]["id"] == proposal["id"]
    campus.sam("members.remove", team="platform", email=mia.email)
    [line] = replay_latest(mia, "proposals.list")
    assert line["id"] is None
    assert line["vault"] is None


def test_a_page_that_is_read_as_an_mcp_resource_is_recorded(campus, server):
    request = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "resources/read",
        "params": {"uri": f"quadrangle://platform/{PAGE}"},
    }
    headers = {**campus.mia.agent().headers, "Accept": "application/json, text/event-stream"}
    server.http.post("/mcp", json=request, headers=headers)
    assert replay_latest(campus.mia, "pages.get")[0]["item"]["path"] == PAGE


@pytest.mark.slow
def test_a_clone_is_recorded_once_and_a_pull_that_brings_nothing_is_not(campus):
    campus.mia.agent().clone("platform").pull()
    [line] = replay_latest(campus.mia, "git.fetch")
    assert line["origin"] == "vault"
    assert line["vault"] == "platform"


def test_an_event_names_its_agent_in_the_api_and_the_journal(campus):
    mia = campus.mia
    note(mia.agent(name="Scout"), "The tansy order is late.", session="one")
    assert [event["agent"] for event in mia.listed("memory.list")] == ["Scout"]
    assert [turn["agent"] for turn in mia("meetings.get", session="one")["turns"]] == ["Scout"]
    assert "recorded by Scout" in mia("journal.get")["text"]
