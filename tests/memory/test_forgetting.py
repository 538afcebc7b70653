import base64
from datetime import timedelta

from tests.support.disk import holds


def record(caller, *texts, **fields):
    return caller("memory.record", events=[{"text": text, **fields} for text in texts])["ids"]


def test_forgetting_a_source_reaches_everything_derived_and_after_the_scrub_the_disk(campus, server):
    mia, agent = campus.mia, campus.mia.agent()
    agent("context.get", prompt="Should I see someone at Fernside?")
    days = [(server.clock.now - timedelta(days=days)).isoformat() for days in range(5)]
    events = [record(agent, "We decided to visit [[Fernside]] with Dr. Ito", source="mail", at=at)[0] for at in days]
    record(agent, "Met with Jun Park", source="other")
    agent("attachments.add", name="a.txt", content=base64.b64encode(b"Fernside invoice").decode(), source="mail")
    fact = agent("facts.set", subject="Mia", predicate="clinic", value="Fernside", evidence=events[:2])["id"]
    assert agent("memory.consolidate")["stubs"] == ["Fernside", "Ito"]
    agent("graph.merge", name="Fernside", into="Jun Park")
    agent.search("where did we visit")

    assert len(mia("memory.forget", source="mail", preview=True)["events"]) == 6
    assert holds(server, "ernside")
    receipt = mia("memory.forget", source="mail")
    assert (len(receipt["events"]), fact in receipt["facts"], receipt["receipts"]) == (6, True, 2)
    pages = [page["path"] for page in mia.listed("pages.list", vault="me", folder="generated")]
    views = [mia("pages.get", vault="me", path=path) for path in pages]
    views += [mia(name) for name in ("graph.get", "facts.list", "context.get", "receipts.list")] + mia.listed(
        "me.export"
    )
    assert "ernside" not in str(views)
    assert "Jun Park" in str(views)
    server.operate("north", "storage.scrub")
    assert not holds(server, "ernside")


def test_a_fact_goes_only_with_the_last_of_what_it_rests_on(campus):
    mia, agent = campus.mia, campus.mia.agent()
    first, second = record(mia, "Elm", "Elm again")
    [private] = record(mia, "Elm, in confidence", private=True)
    desk, team = (
        {"subject": "Mia", "predicate": "desk", "value": "Elm"},
        {"subject": "Mia", "predicate": "team", "value": "A"},
    )
    agent("facts.set", **desk, evidence=[first, second])
    mia("facts.set", **desk, evidence=[private])
    for evidence in ([], [first]):
        agent("facts.set", **team, evidence=evidence)

    assert mia("memory.forget", id=first)["facts"] == []
    assert [fact["evidence"] for fact in agent.listed("facts.list")] == [[second], []]
    mia("memory.forget", id=second)
    assert (len(agent.listed("facts.list")), len(mia.listed("facts.list"))) == (1, 2)
    assert len(mia("memory.forget", id=private)["facts"]) == 1
    mia("memory.forget", id=mia.listed("facts.list")[0]["id"])
    assert mia.listed("facts.list", history=True) == []


def test_a_time_range_takes_only_its_own_events_and_names_the_pages_that_repeat_them(campus):
    mia = campus.mia
    ids = [
        record(mia, f"The kestrel gateway failed on day {day}", at=f"2030-03-0{day}T00:00:00Z")[0] for day in (1, 2, 3)
    ]
    mia("pages.put", vault="me", path="Log.md", content="Notes: the kestrel gateway failed on day 2.")
    mia("pages.put", vault="me", path="Other.md", content="The kestrel is a bird.")
    for selection in ({}, {"id": ids[0], "source": "mail"}):
        mia.refused("invalid", "memory.forget", **selection)
    assert mia("memory.forget", source="")["events"] == []
    receipt = mia("memory.forget", since="2030-03-02T00:00:00Z", until="2030-03-03T00:00:00Z")
    assert (receipt["events"], receipt["pages"]) == ([ids[1]], [{"vault": "me", "path": "Log.md"}])
    assert [event["id"] for event in mia.listed("memory.list")] == ids[::2]
    assert len(campus.otto.listed("memory.list")) == 1


def test_a_stretch_of_time_takes_the_facts_stated_in_it_and_ends_the_cursors_that_gave_them(campus, server):
    agent = campus.mia.agent()
    agent("facts.set", subject="me", predicate="desk", value="Larch")
    server.clock.now = server.clock.now.replace(day=12)
    doomed = agent("facts.set", subject="me", predicate="doctor", value="Voss")["id"]
    cursor = agent("context.get")["cursor"]
    assert campus.mia("memory.forget", since="2030-03-12T00:00:00Z")["facts"] == [doomed]
    packet = agent("context.get", cursor=cursor)
    assert (packet["complete"], "Larch" in packet["text"], "Voss" in packet["text"]) == (True, True, False)
