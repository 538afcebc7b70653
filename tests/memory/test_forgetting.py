import base64
from datetime import timedelta

from tests.support.disk import holds


def record(caller, *texts, **fields):
    """Record one event for each text, all with these fields, and return the events' ids."""
    return caller("memory.record", events=[{"text": text, **fields} for text in texts])["ids"]


def test_forgetting_a_source_removes_everything_derived_and_the_scrub_clears_the_disk(campus, server):
    mia = campus.mia
    agent = mia.agent()
    agent("context.get", prompt="Should I see someone at Fernside?")
    event_ids = []
    for days_ago in range(5):
        at = (server.clock.now - timedelta(days=days_ago)).isoformat()
        event_ids += record(agent, "We decided to visit [[Fernside]] with Dr. Ito", source="mail", at=at)
    record(agent, "Met with Jun Park", source="other")
    agent("attachments.add", name="a.txt", content=base64.b64encode(b"Fernside invoice").decode(), source="mail")
    fact_id = agent("facts.set", subject="Mia", predicate="clinic", value="Fernside", evidence=event_ids[:2])["id"]
    assert agent("memory.consolidate")["promoted"] == ["Fernside"]
    agent("graph.merge", name="Fernside", into="Jun Park")
    agent.search("where did we visit")

    assert len(mia("memory.forget", source="mail", preview=True)["events"]) == 6
    # Without its first letter, the name matches whether it is capitalized or not.
    assert holds(server, "ernside")
    receipt = mia("memory.forget", source="mail")
    assert len(receipt["events"]) == 6
    assert fact_id in receipt["facts"]
    assert receipt["receipts"] == 2

    views = []
    for page in mia.listed("pages.list", vault="me", folder="generated"):
        views.append(mia("pages.get", vault="me", path=page["path"]))
    for operation in ("graph.get", "facts.list", "context.get", "receipts.list"):
        views.append(mia(operation))
    views += mia.listed("me.export")
    assert "ernside" not in str(views)
    assert "Jun Park" in str(views)
    server.operate("north", "storage.scrub")
    assert not holds(server, "ernside")


def test_a_fact_is_forgotten_only_with_the_last_of_its_evidence(campus):
    mia = campus.mia
    agent = mia.agent()
    first, second = record(mia, "Elm", "Elm again")
    [private] = record(mia, "Elm, in confidence", private=True)
    desk = {"subject": "Mia", "predicate": "desk", "value": "Elm"}
    team = {"subject": "Mia", "predicate": "team", "value": "A"}
    agent("facts.set", **desk, evidence=[first, second])
    mia("facts.set", **desk, evidence=[private])
    for evidence in ([], [first]):
        agent("facts.set", **team, evidence=evidence)

    assert mia("memory.forget", id=first)["facts"] == []
    assert [fact["evidence"] for fact in agent.listed("facts.list")] == [[second], []]
    mia("memory.forget", id=second)
    assert len(agent.listed("facts.list")) == 1
    assert len(mia.listed("facts.list")) == 2
    assert len(mia("memory.forget", id=private)["facts"]) == 1
    mia("memory.forget", id=mia.listed("facts.list")[0]["id"])
    assert mia.listed("facts.list", history=True) == []


def test_forgetting_a_time_range_removes_only_its_own_events_and_names_the_pages_that_repeat_them(campus):
    mia = campus.mia
    ids = []
    for day in (1, 2, 3):
        ids += record(mia, f"The kestrel gateway failed on day {day}", at=f"2030-03-0{day}T00:00:00Z")
    mia("pages.put", vault="me", path="Log.md", content="Notes: the kestrel gateway failed on day 2.")
    mia("pages.put", vault="me", path="Other.md", content="The kestrel is a bird.")
    for selection in ({}, {"id": ids[0], "source": "mail"}):
        mia.refused("invalid", "memory.forget", **selection)
    assert mia("memory.forget", source="")["events"] == []
    receipt = mia("memory.forget", since="2030-03-02T00:00:00Z", until="2030-03-03T00:00:00Z")
    assert receipt["events"] == [ids[1]]
    assert receipt["pages"] == [{"vault": "me", "path": "Log.md"}]
    assert [event["id"] for event in mia.listed("memory.list")] == [ids[0], ids[2]]
    assert len(campus.otto.listed("memory.list")) == 1


def test_forgetting_a_time_range_removes_its_facts_and_resets_the_cursors_that_served_them(campus, server):
    agent = campus.mia.agent()
    agent("facts.set", subject="me", predicate="desk", value="Larch")
    server.clock.now = server.clock.now.replace(day=12)
    doctor_fact_id = agent("facts.set", subject="me", predicate="doctor", value="Voss")["id"]
    cursor = agent("context.get")["cursor"]
    assert campus.mia("memory.forget", since="2030-03-12T00:00:00Z")["facts"] == [doctor_fact_id]
    packet = agent("context.get", cursor=cursor)
    assert packet["complete"] is True
    assert "Larch" in packet["text"]
    assert "Voss" not in packet["text"]
