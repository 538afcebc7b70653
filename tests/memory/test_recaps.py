def turns(*texts, **more):
    kinds = ("prompt", "reply") * len(texts)
    return [{"text": text, "type": kind, "session": "one", **more} for text, kind in zip(texts, kinds, strict=False)]


def test_a_recap_quotes_what_is_new_is_as_private_as_that_and_goes_with_a_turn_that_it_quotes(campus):
    mia = campus.mia
    said = turns("Which cache?", "Two fit.", "Fine. We decided on Valkey.", "It is installed.")
    ids = mia("memory.record", events=said)["ids"]
    recap = mia("memory.recap", session="one")["id"]
    text = "Asked: Which cache?\nDecided: We decided on Valkey.\nOutcome: It is installed."
    assert mia.agent()("memory.get", id=recap)["text"] == text
    assert [item["decision"]["id"] for item in mia("decisions.why", topic="Valkey")["items"]] == [ids[2]]
    assert mia("memory.recap", session="one")["id"] is None

    mia("memory.record", events=[{"text": "A raise", "type": "reply", "session": "one", "private": True}])
    later = mia("memory.get", id=mia("memory.recap", session="one")["id"])
    assert (later["text"], later["private"]) == ("Outcome: A raise", True)

    assert mia("memory.forget", id=ids[1])["events"] == [ids[1]]
    assert mia("memory.forget", id=ids[2])["events"] == [ids[2], recap]
    assert mia.search("Valkey") == []


def test_any_of_an_events_keys_identifies_it(campus):
    def record(key, *others):
        reply = campus.mia("memory.record", events=[{"text": key, "key": key, "other_keys": others}])
        return reply["ids"], reply["stored"]

    first, stored = record("hook")
    assert (stored, record("log", "hook"), record("log"), record("other")[1]) == (1, (first, 0), (first, 0), 1)
