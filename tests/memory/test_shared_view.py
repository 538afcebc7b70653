"""A token without private access learns nothing from a private statement about a shared item. The data is fictional."""

import pytest

from tests.support.extraction import do_job, extract, meet, note

GROUP = ("Ben Ruiz: Makes sense to me.", "Cleo Marsh: Good, thank you all.")
READS = {
    "decisions.list": {},
    "commitments.list": {},
    "commitments.count": {},
    "tasks.list": {},
    "facts.list": {},
    "graph.get": {},
}


def observe(agent, query):
    """Return all that an agent is told about a subject."""
    seen = {operation: agent(operation, **fields) for operation, fields in READS.items()}
    seen["history"] = agent("facts.list", history=True)
    seen["search"] = agent.search(query)
    seen["context"] = agent("context.get", prompt=query)["text"]
    seen["page"] = agent("pages.get", vault="me", path="generated/facts.md")["content"]
    return seen


def statuses(person, operation):
    """Return the status of each listed item."""
    return [item["status"] for item in person.listed(operation)]


@pytest.fixture
def agent(campus):
    """Return an agent of Mia's without private access. Her memory has one fact, so that every page exists."""
    campus.mia("facts.set", subject="Ada Okafor", predicate="desk", value="Elm 12", valid_from="2020-01-01T00:00:00Z")
    return campus.mia.agent()


def test_a_private_report_closes_a_commitment_only_for_those_who_may_read_it(campus, agent):
    mia = campus.mia
    promise = note(mia, "Send Ben the tansy quote.", days_ago=2, type="commitment")
    mia("tasks.create", text="Send the quote.", evidence=promise)
    before = observe(agent, "tansy quote")

    note(mia, "Sent the quote.", type="done", data={"closes": promise}, private=True)
    assert statuses(mia, "commitments.list") == ["done"]
    assert observe(agent, "tansy quote") == before

    note(mia, "Sent the quote.", type="done", data={"closes": promise})
    assert statuses(agent, "commitments.list") == ["done"]


def test_a_private_promise_replaces_a_commitment_only_for_those_who_may_read_it(campus, agent):
    mia = campus.mia
    meet(mia, "sync", "Ada Okafor: I'll send the tansy quote to Ben by Friday.", *GROUP, days_ago=2)
    before = observe(agent, "tansy quote")

    meet(mia, "catch-up", "Ada Okafor: I'll send the tansy quote to Ben by Friday.", private=True)
    assert statuses(mia, "commitments.list") == ["lapsed", "open"]
    assert observe(agent, "tansy quote") == before


def test_a_private_decision_replaces_a_shared_one_only_for_those_who_may_read_it(campus, agent):
    mia = campus.mia
    reader = mia.agent(private=True)
    meet(mia, "sync", "Ada Okafor: So the tansy contract, we are not renewing it.", *GROUP, days_ago=2)
    do_job(reader, decisions=[{"text": "The supplier agreement lapses.", "quotes": ["we are not renewing it"]}])
    [first] = mia.listed("decisions.list")
    before = observe(agent, "supplier agreement")

    meet(mia, "catch-up", "Ada Okafor: Between us, tansy stays another year.", private=True)
    do_job(reader, decisions=[{"text": "Tansy is kept.", "quotes": ["tansy stays"], "replaces": first["id"]}])
    assert statuses(mia, "decisions.list") == ["replaced", "current"]
    assert mia.search("supplier agreement")[0]["text"] == "Tansy is kept."
    assert observe(agent, "supplier agreement") == before


def test_a_private_decision_does_not_make_one_shared_decision_replace_another(campus, agent):
    mia = campus.mia
    reader = mia.agent(private=True)
    note(mia, "We decided to paint the lobby green.", days_ago=3, type="decision")
    [first] = mia.listed("decisions.list")
    meet(mia, "catch-up", "Ada Okafor: Between us, we will use Postgres for Atlas.", days_ago=2, private=True)
    private = {"text": "Atlas will use Postgres.", "quotes": ["we will use Postgres"], "replaces": first["id"]}
    do_job(reader, decisions=[private])

    note(mia, "Atlas will use Postgres.", type="decision")
    extract(mia.server)
    assert statuses(agent, "decisions.list") == ["current", "current"]


def test_a_private_value_ends_a_fact_only_for_those_who_may_read_it(campus, agent):
    mia = campus.mia
    before = observe(agent, "Ada Okafor desk")

    mia("facts.set", subject="Ada Okafor", predicate="desk", value="Oak 3", private=True)
    assert [hit["text"] for hit in mia.search("desk", origin="fact")] == ["Ada Okafor desk: Oak 3"]
    assert observe(agent, "Ada Okafor desk") == before


def test_an_agents_value_does_not_show_that_a_private_one_exists(campus, agent):
    mia = campus.mia
    mia("facts.set", subject="me", predicate="clinic", value="Northside", private=True)

    assert not agent("facts.set", subject="me", predicate="clinic", value="Eastgate")["disputed"]
    assert [hit["text"] for hit in agent("recall.search", query="clinic")["items"]] == ["me clinic: Eastgate"]
    assert [fact["value"] for fact in mia.listed("facts.list", disputed=True)] == ["Eastgate"]
    assert [hit["text"] for hit in mia("recall.search", query="clinic")["items"]] == ["me clinic: Northside"]
