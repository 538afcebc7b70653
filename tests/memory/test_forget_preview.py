from datetime import timedelta

from tests.support.rhythm import none_scheduled, pass_time


def list_texts(entries):
    """Return the text of each named entry."""
    return [entry["text"] for entry in entries]


def test_a_preview_names_what_goes_and_the_older_value_that_will_hold_again(campus, server):
    mia = campus.mia
    for value in ("Ash Hall", "Birch Hall"):
        mia("facts.set", subject="Mia", predicate="office", value=value)
        server.clock.now += timedelta(days=1)
    [event_id] = mia("memory.record", events=[{"text": "I moved to Cedar Hall"}])["ids"]
    mia("facts.set", subject="Mia", predicate="office", value="Cedar Hall", evidence=[event_id])

    preview = mia("memory.forget", id=event_id, preview=True)
    assert list_texts(preview["erased"]) == ["Mia office: Cedar Hall", "I moved to Cedar Hall"]
    assert list_texts(preview["restored"]) == ["Mia office: Birch Hall"]
    assert [fact["value"] for fact in mia.listed("facts.list")] == ["Cedar Hall"]

    receipt = mia("memory.forget", id=event_id)
    assert receipt["erased"] == []
    assert receipt["restored"] == preview["restored"]
    assert [fact["value"] for fact in mia.listed("facts.list")] == ["Birch Hall"]


def test_forgetting_a_superseded_value_restores_nothing(campus, server):
    older = campus.mia("facts.set", subject="Mia", predicate="office", value="Ash Hall")
    server.clock.now += timedelta(days=1)
    campus.mia("facts.set", subject="Mia", predicate="office", value="Birch Hall")
    assert campus.mia("memory.forget", id=older["id"], preview=True)["restored"] == []


def test_a_preview_names_the_decision_and_the_commitment_that_will_stand_again(campus, server):
    mia = campus.mia
    none_scheduled(server)
    earlier = ["We decided to use Postgres for the billing database.", "I will send the budget report by Friday."]
    mia("memory.record", events=[{"text": text} for text in earlier])
    pass_time(server, minutes=10)
    [commitment] = mia.listed("commitments.list")
    server.clock.now += timedelta(hours=1)
    reversal = {"text": "We decided to use MySQL instead of Postgres for the billing database."}
    completion = {"text": "Sent it", "type": "done", "data": {"closes": commitment["id"]}}
    mia("memory.record", events=[event | {"source": "later"} for event in (reversal, completion)])
    pass_time(server, minutes=10)

    restored = mia("memory.forget", source="later", preview=True)["restored"]
    mia("memory.forget", source="later")
    [decision] = mia.listed("decisions.list", status="current")
    assert [entry["id"] for entry in restored] == [decision["id"], commitment["id"]]
    assert mia("commitments.get", id=commitment["id"])["status"] == "open"
