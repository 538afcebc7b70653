from concurrent.futures import ThreadPoolExecutor

import pytest

from core import limits
from memory.intake import build_redacted_rows
from tests.support import disk


def event_texts(caller, **filters):
    """Return the texts of the events that the caller can list."""
    return [event["text"] for event in caller.listed("memory.list", **filters)]


def search_texts(caller, query):
    """Return the texts of the caller's search hits, best first."""
    return [hit["text"] for hit in caller.search(query)]


def test_what_one_agent_records_another_reads_exactly(campus):
    event = {
        "text": " Ünïcode 🦤 \r\n'; DROP TABLE events; --",
        "source": "transcript",
        "private": False,
        "type": "note",
        "actor": "Ada",
        "session": "standup",
        "key": "one",
        "data": {"big": 2**70, "nested": [{"nul": "\0"}]},
    }
    scout = campus.mia.agent(name="Scout")
    [event_id] = scout("memory.record", events=[{**event, "at": "2030-01-02T03:04:05+02:00"}])["ids"]
    assert campus.mia.agent()("memory.get", id=event_id) == {
        **event,
        "id": event_id,
        "at": "2030-01-02T01:04:05Z",
        "recorded_at": "2030-03-11T09:00:00Z",
        "agent": "Scout",
        "attachment": None,
        "private": False,
        "corrected_at": None,
        "is_correctable": True,
    }


def test_a_known_key_returns_the_first_event_id_within_a_batch_and_in_a_race(campus):
    batch = [{"text": "First", "key": "k"}, {"text": "Keyless"}, {"text": "Second", "key": "k"}]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: campus.mia("memory.record", events=batch)["ids"], range(4)))
    keyed_id = replies[0][0]
    for first_id, _, second_id in replies:
        assert first_id == keyed_id
        assert second_id == keyed_id
    assert event_texts(campus.mia) == ["First"] + ["Keyless"] * 4
    assert campus.sam("memory.record", events=batch)["ids"][0] != keyed_id


def test_lists_are_in_time_order_filtered_and_paged(campus):
    events = [
        {"text": text, "at": f"2030-01-0{day}T00:00:00Z", "source": source, "session": text}
        for text, day, source in [("c", 3, "mail"), ("a", 1, "mail"), ("b1", 2, "chat"), ("b2", 2, "chat")]
    ]
    campus.mia("memory.record", events=events)
    assert event_texts(campus.mia, limit=1) == ["a", "b1", "b2", "c"]
    assert event_texts(campus.mia, since="2030-01-02T00:00:00Z", until="2030-01-03T00:00:00Z") == ["b1", "b2"]
    assert event_texts(campus.mia, source="mail") == ["a", "c"]
    assert event_texts(campus.mia, session="b2") == ["b2"]


def test_only_an_agent_made_with_private_sees_private_events(campus):
    events = [{"text": "Raise", "private": True}, {"text": "Raise, in our #1on1"}, {"text": "Raise the limit"}]
    flagged, *_ = campus.mia("memory.record", events=events)["ids"]
    plain = campus.mia.agent()
    trusted = campus.mia.agent(private=True)
    assert event_texts(plain) == ["Raise the limit"]
    assert search_texts(plain, "raise") == ["Raise the limit"]
    plain.refused("not_found", "memory.get", id=flagged)
    assert len(event_texts(trusted)) == 3
    assert len(trusted.search("raise")) == 3


def test_a_forgotten_event_leaves_answers_at_once_and_the_disk_at_the_scrub_and_does_not_come_back(campus, server):
    events = [{"text": "The sandpiper affair", "key": "mail-sandpiper"}, {"text": "Another affair"}]
    forgotten, _ = campus.mia("memory.record", events=events)["ids"]
    untouched = {"facts": [], "decisions": [], "commitments": [], "rewritten": [], "pages": []}
    untouched |= {"erased": [], "restored": []}
    untouched |= dict.fromkeys(("briefs", "drafts", "tasks", "guidance", "receipts"), 0)
    assert campus.mia("memory.forget", id=forgotten) == {"events": [forgotten], **untouched}
    campus.mia.refused("not_found", "memory.get", id=forgotten)
    assert campus.mia("memory.record", events=events[:1])["ids"] == [forgotten]
    assert event_texts(campus.mia) == ["Another affair"]
    assert search_texts(campus.mia, "affair") == ["Another affair"]

    server.operate("north", "storage.scrub")
    assert not disk.holds(server, "sandpiper")
    assert disk.holds(server, "Another affair")


def test_a_batch_past_a_limit_is_refused_whole_and_names_the_event(campus):
    largest = {"text": "é" * (limits.EVENT.maximum // 2)}
    refusal = campus.mia.refused("too_large", "memory.record", events=[largest, {**largest, "data": {"a": 1}}])
    assert refusal["detail"].startswith("events.1: An event, text and data together, is limited to 64 KiB.")
    campus.mia.refused("too_large", "memory.record", events=[{"text": "x"}] * (limits.EVENT_BATCH.maximum + 1))
    assert event_texts(campus.mia) == []

    full_batch = [largest] + [{"text": "x", "key": str(number)} for number in range(limits.EVENT_BATCH.maximum - 1)]
    assert len(set(campus.mia("memory.record", events=full_batch)["ids"])) == limits.EVENT_BATCH.maximum


@pytest.mark.parametrize("value", ["text", 1, None, [], {"inner": "text"}])
def test_a_secret_that_names_a_field_of_data_is_removed_whatever_its_value(campus, value):
    mia = campus.mia
    [event_id] = mia("memory.record", events=[{"text": "Usage by token", "data": {mia.token: value}}])["ids"]
    assert mia("memory.get", id=event_id)["data"] == {"[secret removed]": value}


def test_a_repeated_import_screens_only_its_new_events_and_still_reports_those_sent_as_private(
    campus, screener, monkeypatch
):
    events = [{"text": f"Imported {number}", "key": str(number)} for number in range(60)]
    first_ids = campus.mia("memory.record", events=events)["ids"]
    screened_texts = []
    redact = screener.redact_text

    def note_and_redact(text):
        """Redact a text, and note that it was screened."""
        screened_texts.append(text)
        return redact(text)

    monkeypatch.setattr(screener, "redact_text", note_and_redact)
    events[0]["private"] = True
    events[1]["text"] += " #private"
    events[2] = {"text": "Renamed", "key": "second key", "other_keys": ["2"]}
    events.insert(3, {"text": "Fresh", "key": "fresh"})
    reply = campus.mia("memory.record", events=events)

    fresh_id = reply["ids"].pop(3)
    assert campus.mia("memory.get", id=fresh_id)["text"] == "Fresh"
    assert reply["ids"] == first_ids
    assert reply["stored"] == 1
    assert campus.mia.agent().listed("memory.list")[0]["id"] == first_ids[2]
    assert "Fresh" in "".join(screened_texts)
    assert "Imported" not in "".join(screened_texts)
    assert campus.mia("memory.record", events=[{"text": "Again", "key": "second key"}])["ids"] == [first_ids[2]]


def test_a_repeated_import_does_not_bring_back_events_that_are_forgotten_while_it_runs(campus, monkeypatch):
    mia = campus.mia
    events = [{"text": f"Imported {mia.token}", "key": str(number), "source": "mail"} for number in range(60)]
    first_ids = mia("memory.record", events=events)["ids"]

    def forget_and_build(call, new_events):
        """Forget the first import, after the second has looked its keys up and before its transaction."""
        mia("memory.forget", source="mail")
        return build_redacted_rows(call, new_events)

    monkeypatch.setattr("memory.operations.events.build_redacted_rows", forget_and_build)
    reply = mia("memory.record", events=[*events, {"text": f"Fresh {mia.token}"}])
    assert reply["ids"][:-1] == first_ids
    assert event_texts(mia) == ["Fresh [secret removed]"]
