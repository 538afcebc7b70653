"""Which recorded events are private, and making stored events private or shared. All the data is fictional."""

import base64

import pytest

from tests.support.extraction import do_job, extract, meet, note, texts

MEETING = (
    "Ada Okafor: Right, let's go with PostgreSQL for the tansy project.",
    "Mia Lindqvist: I'll send Ben the tansy quote by tomorrow.",
    "Cleo Marsh: Fine. And I sit in tansy house these days.",
)
READS = {
    "memory.list": {},
    "decisions.list": {},
    "commitments.list": {},
    "facts.list": {},
    "tasks.list": {},
    "inbox.list": {},
    "recall.search": {"query": "quote project house"},
    "context.get": {"prompt": "What about the quote, the project and the house?"},
}


def list_telling_reads(agent):
    """Return the operations whose replies tell an agent of the meeting."""
    return {name for name, fields in READS.items() if "tansy" in str(agent(name, **fields))}


def list_shared_texts(person):
    """Return the texts of the events that an agent without private access reads."""
    return texts(person.agent(), "memory.list")


@pytest.fixture
def turn_ids(campus):
    """Record a shared meeting, derive items, a fact, a task and a brief from it, and return its events' ids."""
    mia = campus.mia
    ids = meet(mia, "sync", *MEETING, days_ago=0.2)
    mia("facts.set", subject="Cleo Marsh", predicate="office", value="tansy house", evidence=ids[1:])
    mia("tasks.create", commitment=mia.listed("commitments.list")[0]["id"])
    mia("routines.run", name="morning-brief")
    return ids


def test_all_that_derives_from_a_meeting_is_hidden_and_shared_again_with_it(campus, turn_ids):
    agent = campus.mia.agent()
    assert list_telling_reads(agent) == set(READS)

    assert agent("memory.make_private", session="sync") == {"changed": 3}
    assert list_telling_reads(agent) == set()
    assert "PostgreSQL" not in str(agent("graph.get"))
    assert list_telling_reads(campus.mia) == set(READS)

    assert campus.mia("memory.share", session="sync") == {"changed": 3, "still_private": 0}
    assert list_telling_reads(agent) == set(READS)


def test_sharing_leaves_what_has_another_private_source(campus, turn_ids):
    mia = campus.mia
    agent = mia.agent()
    mia("memory.make_private", ids=turn_ids[1:2])
    mia("memory.make_private", session="sync")

    assert mia("memory.share", session="sync") == {"changed": 2, "still_private": 1}
    assert "PostgreSQL" in str(agent("decisions.list"))
    assert list_telling_reads(agent).isdisjoint({"commitments.list", "facts.list", "tasks.list", "inbox.list"})

    mia("memory.share", ids=turn_ids[1:2])
    assert list_telling_reads(agent) == set(READS)


def test_sharing_leaves_what_is_private_in_its_own_right(campus):
    mia = campus.mia
    [event_id] = meet(mia, "catch-up", "Ada Okafor: I moved to Elm 12.", private=None)
    mia("facts.set", subject="Ada", predicate="desk", value="Elm 12", evidence=[event_id])
    mia("facts.set", subject="Ada", predicate="reason", value="Her back", evidence=[event_id], private=True)
    mia("tasks.create", text="Ask about her back.", evidence=event_id, private=True)
    meet(mia, "catch-up", "Ada Okafor: It is my back. #private", private=None)

    assert mia("memory.share", session="catch-up") == {"changed": 1, "still_private": 1}
    assert [fact["value"] for fact in mia.agent().listed("facts.list", predicate="desk")] == ["Elm 12"]
    assert "back" not in str([mia.agent()(name) for name in ("memory.list", "facts.list", "tasks.list")])


def test_a_turn_that_was_private_before_its_meeting_stays_so_when_the_meeting_is_shared_again(campus):
    mia = campus.mia
    meet(mia, "sync", *MEETING)
    meet(mia, "sync", "Ada Okafor: Between us, I am leaving.", private=True)
    mia("memory.make_private", session="sync")
    assert mia("memory.share", session="sync") == {"changed": 3, "still_private": 1}


def test_only_a_human_shares_and_nobody_reaches_another_persons_events(campus):
    event_id = note(campus.mia, "My scan is on Monday.", private=True)
    campus.mia.agent(private=True).refused("forbidden", "memory.share", ids=[event_id])
    campus.mia.agent().refused("not_found", "memory.make_private", ids=[event_id])
    campus.sam.refused("not_found", "memory.share", ids=[event_id])
    campus.mia.refused("invalid", "memory.share", ids=[event_id], session="sync")
    assert campus.mia("memory.share", ids=[event_id])["changed"] == 1


def test_a_recap_follows_the_turn_that_it_quotes(campus):
    mia = campus.mia
    prompt_id = note(mia, "Draft my tansy appeal.", type="prompt", session="chat")
    note(mia, "Here it is.", type="reply", session="chat")
    mia("memory.recap", session="chat")

    mia("memory.make_private", ids=[prompt_id])
    assert list_shared_texts(mia) == ["Here it is."]
    mia("memory.share", ids=[prompt_id])
    assert len(list_shared_texts(mia)) == 3


def test_a_model_job_ends_when_its_events_change_their_privacy(campus):
    mia = campus.mia
    agent = mia.agent()
    reader = mia.agent(private=True)
    meet(mia, "sync", *MEETING)
    job = agent("model_jobs.claim")

    mia("memory.make_private", session="sync")
    agent.refused("not_found", "model_jobs.submit", id=job["id"], result={})
    assert agent("model_jobs.claim")["id"] is None

    job = reader("model_jobs.claim")
    mia("memory.share", session="sync")
    reader.refused("not_found", "model_jobs.submit", id=job["id"], result={})
    assert agent("model_jobs.claim")["id"]


def test_what_a_model_wrote_of_a_private_meeting_is_shared_only_once_it_is_read_again(campus):
    mia = campus.mia
    agent = mia.agent()
    meet(mia, "catch-up", "Ada Okafor: So the tansy contract, we are not renewing it.", private=None)
    do_job(mia.agent(private=True), decisions=[{"text": "It ends over the dispute.", "quotes": ["not renewing it"]}])

    mia("memory.share", session="catch-up")
    extract(mia.server)
    assert texts(agent, "decisions.list") == []
    do_job(agent, decisions=[{"text": "The supplier agreement lapses.", "quotes": ["not renewing it"]}])
    assert texts(agent, "decisions.list") == ["The supplier agreement lapses."]

    mia("memory.make_private", session="catch-up")
    mia("memory.share", session="catch-up")
    assert texts(agent, "decisions.list") == ["The supplier agreement lapses."]


def test_hiding_ends_the_cursor_and_the_stored_reply_that_held_the_event(campus, turn_ids):
    agent = campus.mia.agent()
    cursor = agent("context.get")["cursor"]
    update = {"id": agent.listed("decisions.list")[0]["id"], "status": "current"}
    assert not agent("context.get", cursor=cursor)["complete"]
    assert agent.post("decisions.update", update, {"Idempotency-Key": "once"}).status_code == 200

    campus.mia("memory.make_private", session="sync")
    assert agent("context.get", cursor=cursor)["complete"]
    assert "tansy" not in agent.post("decisions.update", update, {"Idempotency-Key": "once"}).text


def test_a_long_meeting_is_changed_whole(campus):
    mia = campus.mia
    meet(mia, "long", *["Ada: One point.", "Ben: Another point.", "Cleo: A third point."] * 40)
    assert mia("memory.make_private", session="long") == {"changed": 120}
    assert mia.agent().search("point") == []


def test_a_known_key_with_private_hides_the_event_unless_its_owner_shared_it(campus):
    mia = campus.mia
    event_id = note(mia, "My scan is on Monday.", key="scan")
    note(mia.agent(), "My scan is on Monday.", key="scan", private=True)
    note(mia, "My scan is on Monday.", key="scan", private=False)
    assert list_shared_texts(mia) == []

    mia("memory.share", ids=[event_id])
    reply = mia("memory.record", events=[{"text": "My scan is on Monday.", "key": "scan", "private": True}])
    assert reply["still_shared_ids"] == [event_id]


def test_a_known_key_with_private_hides_a_long_attachment_and_sharing_brings_it_back(campus):
    agent = campus.mia.agent()
    file = {"name": "scan.txt", "content": base64.b64encode(b"The tansy results. " * 2000).decode(), "key": "scan"}
    event_id = campus.mia("attachments.add", **file)["id"]
    campus.mia("attachments.add", **file, private=True)
    assert agent.search("tansy") == []
    campus.mia("memory.share", ids=[event_id])
    assert [hit["id"] for hit in agent.search("tansy")] == [event_id]


def test_a_recorded_meeting_is_private_unless_it_is_known_to_have_three_people(campus):
    mia = campus.mia
    meet(mia, "pair", "Ada Okafor: One", "Ben Ruiz: Two", "Ada Okafor (2): Three", "Speaker 3: Four", private=None)
    meet(mia, "group", "Ada Okafor: One", "Ben Ruiz: Two", "Cleo Marsh: Three", private=None)
    meet(mia, "group", "Ada Okafor: Later", private=None)
    meet(mia, "listed", "Ada Okafor: One", data={"people": ["Ada Okafor", "Ben Ruiz", "Cleo Marsh"]}, private=None)
    meet(mia, "stated", "Ada Okafor: One", private=False)
    note(mia, "No session", source="transcript")
    shared_counts = {meeting["session"]: meeting["events"] for meeting in mia.agent().listed("meetings.list")}
    assert shared_counts == {"group": 4, "listed": 1, "stated": 1}
    assert "No session" not in list_shared_texts(mia)


def test_what_was_said_before_a_third_person_spoke_stays_private(campus):
    for turn in ("Ada Okafor: One", "Ben Ruiz: Two", "Cleo Marsh: Three", "Ada Okafor: Four"):
        meet(campus.mia, "live", turn, private=None)
    assert list_shared_texts(campus.mia) == ["Three", "Four"]


def test_a_private_mark_counts_in_data_and_after_a_blank_line(campus):
    mia = campus.mia
    marked_text = "\ufeff\n\n---\nprivate: true\n---\nMy scan"
    for data in ({"private": True}, {"Private": "yes"}, {"tags": "work, 1on1"}, {"meta": {"title": "Pay #private"}}):
        note(mia, "Marked", data=data)
    note(mia, marked_text)
    note(mia, "Marked", session="Ada #1on1")
    mia("attachments.add", name="scan.md", content=base64.b64encode(marked_text.encode()).decode())
    mia("pages.put", vault="me", path="scan.md", content=marked_text)
    note(mia, "Open", data={"private": False, "tags": ["private-cloud"], "title": "A private cloud"})

    assert list_shared_texts(mia) == ["Open"]
    mia.agent().refused("not_found", "pages.get", vault="me", path="scan.md")
