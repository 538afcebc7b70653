"""A commitment and its task have one state. The meetings here are fictional."""

from datetime import timedelta

import pytest

from tests.support.backups import faults_in
from tests.support.extraction import do_job, extract, note
from tests.support.rhythm import follow, meeting, run

pytestmark = pytest.mark.slow

TURNS = ("Sam Okoro: Hello.", "Rita Vance: I'll book the room.", "Mia Lindqvist: I'll order the cables tomorrow.")


@pytest.fixture
def mia(campus):
    """Mia, after a meeting in which she and Rita each made a commitment, and after its debrief."""
    meeting(campus.mia, "One", *TURNS)
    run(campus.mia, "meeting-debrief")
    return campus.mia


def get_task(person):
    """Return the person's only task."""
    [task] = person.listed("tasks.list")
    return task


def get_commitment(person):
    """Return the commitment of the person's only task."""
    return person("commitments.get", id=get_task(person)["commitment"])


def test_the_debrief_makes_one_task_of_the_owners_commitment_and_leaves_that_unreviewed(mia):
    run(mia, "meeting-debrief")
    task = get_task(mia)
    assert task["text"] == "Order the cables"
    assert task["state"] == "waiting"
    assert task["due"] == "2030-03-12T23:59:00Z"
    assert task["evidence"] == get_commitment(mia)["evidence"][0]["event"]
    assert get_commitment(mia)["reviewed_at"] is None


def test_a_guess_gets_a_task_only_once_it_is_confirmed(campus):
    mia = campus.mia
    meeting(mia, "One", *TURNS)
    [commitment] = mia.listed("commitments.list", owner="me")
    mia("commitments.update", id=commitment["id"], status="suggested")
    run(mia, "meeting-debrief")
    assert mia.listed("tasks.list") == []
    mia("commitments.update", id=commitment["id"], status="open")
    run(mia, "meeting-debrief")
    assert get_task(mia)["commitment"] == commitment["id"]


@pytest.mark.parametrize(("state", "status"), [("ready", "open"), ("done", "done"), ("skipped", "dismissed")])
def test_deciding_on_a_task_reviews_its_commitment(mia, state, status):
    assert mia("tasks.decide", id=get_task(mia)["id"], state=state)["state"] == state
    assert get_commitment(mia)["status"] == status
    assert get_commitment(mia)["locked"]


@pytest.mark.parametrize(("status", "state"), [("done", "done"), ("dismissed", "skipped"), ("lapsed", "skipped")])
def test_closing_a_commitment_closes_its_task_and_ends_the_agents_work(mia, status, state):
    agent = mia.agent()
    task_id = mia("tasks.decide", id=get_task(mia)["id"], state="ready")["id"]
    lease = agent("tasks.claim")["lease"]
    agent("tasks.heartbeat", id=task_id, lease=lease)
    mia("commitments.update", id=get_commitment(mia)["id"], status=status)
    assert [task["id"] for task in mia.listed("tasks.list", state=state)] == [task_id]
    agent.refused("conflict", "tasks.heartbeat", id=task_id, lease=lease)
    mia.server.clock.now += timedelta(hours=1)
    assert agent("tasks.claim")["task"] is None


def test_a_commitment_that_an_agent_finished_can_be_reopened_and_needs_a_new_go_ahead(mia):
    agent = mia.agent()
    task_id = mia("tasks.decide", id=get_task(mia)["id"], state="ready")["id"]
    agent("tasks.finish", id=task_id, lease=agent("tasks.claim")["lease"])
    assert get_commitment(mia)["status"] == "done"
    mia("commitments.update", id=get_commitment(mia)["id"], status="open")
    assert get_task(mia)["state"] == "waiting"


def test_a_go_ahead_for_a_skipped_task_reopens_its_commitment(mia):
    mia("tasks.decide", id=get_task(mia)["id"], state="skipped")
    mia("tasks.decide", id=get_task(mia)["id"], state="ready")
    assert get_commitment(mia)["status"] == "open"


def test_a_task_that_nobody_touches_stops_waiting_when_its_commitment_lapses(mia):
    mia.server.clock.now += timedelta(days=31)
    assert get_task(mia)["state"] == "waiting"
    mia.server.clock.now += timedelta(days=1)
    assert get_task(mia)["state"] == "skipped"


def test_an_edit_shows_in_an_automatic_task_and_in_the_order_of_claims_but_not_in_a_written_task(mia):
    automatic = mia("tasks.decide", id=get_task(mia)["id"], state="ready")
    written = mia(
        "tasks.create", text="Ask for a quote", commitment=automatic["commitment"], due="2030-03-15T09:00:00Z"
    )
    mia("commitments.update", id=automatic["commitment"], text="Order the fibre", due="2030-03-20")
    edited = automatic | {"text": "Order the fibre", "due": "2030-03-20T23:59:00Z"}
    assert mia.listed("tasks.list") == [edited, written]
    assert mia.agent()("tasks.claim")["task"]["id"] == written["id"]


def test_a_later_reading_that_withdraws_a_commitment_takes_its_untouched_task(mia):
    run(mia, "morning-brief")
    do_job(mia.agent())
    assert mia.listed("tasks.list") == []
    assert faults_in(mia.server.settings) == []
    mia("memory.forget", session="One")
    assert "cables" not in repr(mia.server.rows())


def test_a_later_reading_leaves_a_commitment_whose_task_has_the_go_ahead(mia):
    mia("tasks.decide", id=get_task(mia)["id"], state="ready")
    do_job(mia.agent())
    assert get_commitment(mia)["status"] == "open"


def test_a_task_is_tied_to_the_owners_commitment_in_its_event_and_not_to_a_colleagues(campus):
    mia = campus.mia
    _, ritas_turn, my_turn = meeting(mia, "One", *TURNS)
    [commitment] = mia.listed("commitments.list", owner="me")
    assert mia("tasks.create", text="Remind Rita", evidence=ritas_turn)["commitment"] is None
    assert mia("tasks.create", text="Ring the shop", evidence=my_turn)["commitment"] == commitment["id"]
    run(mia, "meeting-debrief")
    assert len(mia.listed("tasks.list")) == 2


def test_a_task_that_is_done_before_its_commitment_is_read_closes_it(campus, server):
    mia = campus.mia
    events = [{"text": "Send the logs", "type": "commitment"}, *[{"text": "Hello."}] * 60]
    event_id = mia("memory.record", events=events)["ids"][0]
    task = mia("tasks.create", text="Send the logs", evidence=event_id)
    assert task["commitment"] is None
    mia("tasks.decide", id=task["id"], state="done")
    extract(server)
    assert get_commitment(mia)["status"] == "done"


def test_a_task_needs_text_or_a_commitment_that_the_caller_may_see(campus):
    mia = campus.mia
    note(mia, "Send the logs", type="commitment", private=True)
    [commitment] = mia.listed("commitments.list")
    assert "must have `text`" in mia.refused("invalid", "tasks.create")["detail"]
    for outsider in (mia.agent(), campus.sam):
        outsider.refused("not_found", "tasks.create", commitment=commitment["id"])
    assert mia("tasks.create", commitment=commitment["id"])["private"]


def test_a_task_becomes_private_with_its_commitment(mia):
    assert len(mia.agent().listed("tasks.list")) == 1
    mia("commitments.update", id=get_commitment(mia)["id"], text="Order the cables #private")
    assert mia.agent().listed("tasks.list") == []


def test_forgetting_one_source_of_a_task_rewrites_it_and_forgetting_the_last_removes_it(campus, server):
    mia = campus.mia
    request_id, answer_id = meeting(
        mia, "One", "Sam Okoro: We need kestrel cables.", "Mia Lindqvist: I'll order some cables soon."
    )
    quotes = ["We need kestrel cables", "I'll order some cables soon"]
    do_job(mia.agent(), commitments=[{"text": "Order kestrel cables", "owner": "Mia Lindqvist", "quotes": quotes}])
    run(mia, "meeting-debrief")
    assert get_task(mia)["text"] == "Order kestrel cables"

    assert mia("memory.forget", id=request_id)["tasks"] == 1
    assert get_task(mia)["text"] == "I'll order some cables soon"
    assert get_task(mia)["evidence"] == answer_id
    assert "kestrel" not in repr(server.rows())
    mia("memory.forget", id=answer_id)
    assert mia.listed("tasks.list") == []
    assert server.rows()["provenance"] == []


@pytest.mark.parametrize("status", ["done", "dismissed", "lapsed"])
@pytest.mark.parametrize("fields", [{"type": "commitment"}, {}], ids=["recorded", "extracted"])
def test_a_new_task_that_cites_the_event_of_a_closed_commitment_is_new_work(campus, fields, status):
    mia = campus.mia
    [event_id] = meeting(mia, "One", TURNS[-1], **fields)
    [commitment] = mia.listed("commitments.list")
    mia("commitments.update", id=commitment["id"], status=status)
    assert mia("tasks.create", text="Check the delivery", evidence=event_id)["state"] == "ready"
    mia("commitments.update", id=commitment["id"], status="open")
    assert mia("tasks.create", text="Ring the shop", evidence=event_id)["commitment"] == commitment["id"]


def test_turning_a_commitment_back_into_a_guess_takes_back_the_go_ahead(mia):
    agent = mia.agent()
    task_id = mia("tasks.decide", id=get_task(mia)["id"], state="ready")["id"]
    lease = agent("tasks.claim")["lease"]
    mia("commitments.update", id=get_commitment(mia)["id"], status="suggested")
    assert get_task(mia)["state"] == "waiting"
    agent.refused("conflict", "tasks.heartbeat", id=task_id, lease=lease)
    agent.refused("conflict", "tasks.finish", id=task_id, lease=lease)
    mia("tasks.decide", id=task_id, state="ready")
    assert agent("tasks.claim")["task"]["id"] == task_id


def test_an_untouched_task_does_not_wait_for_ever_when_its_commitment_has_become_a_guess(mia):
    mia("commitments.update", id=get_commitment(mia)["id"], status="suggested")
    mia.server.clock.now += timedelta(days=31)
    assert get_task(mia)["state"] == "waiting"
    mia.server.clock.now += timedelta(days=1)
    assert get_task(mia)["state"] == "skipped"


def test_an_export_has_a_task_as_it_is_listed(mia):
    mia("commitments.update", id=get_commitment(mia)["id"], status="done", text="Order the fibre", due="2030-03-20")
    [row] = [record["row"] for record in mia.listed("me.export") if record["table"] == "tasks"]
    assert row["state"] == "done"
    assert row.items() >= get_task(mia).items()


def test_a_claimed_task_waits_for_a_new_go_ahead_when_an_edit_takes_its_commitment_away(campus):
    mia = campus.mia
    agent = mia.agent()
    follow(mia, "I'll order the cables tomorrow.", type="commitment")
    extract(mia.server)
    [commitment] = mia.listed("commitments.list")
    task_id = mia("tasks.create", text="Ring the shop", commitment=commitment["id"])["id"]
    lease = agent("tasks.claim")["lease"]
    mia("commitments.update", id=commitment["id"], status="dismissed")
    follow(mia, "Never mind.")
    assert get_task(mia)["state"] == "waiting"
    agent.refused("conflict", "tasks.heartbeat", id=task_id, lease=lease)
