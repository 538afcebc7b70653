"""A person corrects a note or a fact, and says whether a value replaces another. The data is fictional."""

from datetime import timedelta

import pytest

from tests.support.extraction import extract, meet, note


def list_values(caller, subject="Ada Okafor"):
    return sorted(fact["value"] for fact in caller.listed("facts.list", subject=subject))


def state(caller, value, subject="Ada Okafor", **fields):
    caller.server.clock.now += timedelta(minutes=1)
    return caller("facts.set", subject=subject, predicate="works on", value=value, **fields)


def test_a_corrected_note_stays_in_the_log_and_is_offered_nowhere_as_current(campus):
    mia = campus.mia
    old_id = note(mia, "The Atlas review is in Quince Hall.", type="note", data={"project": "Atlas"})
    new_id = mia("memory.correct", id=old_id, text="The Atlas review is in Elm Court.")["id"]
    assert mia("memory.get", id=old_id)["corrected_at"]
    assert mia("memory.get", id=new_id)["at"] == mia("memory.get", id=old_id)["at"]
    agent = mia.agent()
    views = {
        "search": agent("recall.search", query="Atlas review"),
        "context": agent("context.get", prompt="Where is the Atlas review?", project="Atlas"),
        "wiki": agent("entities.get", name="Atlas"),
        "ask": mia("ask", question="Where is the Atlas review?"),
    }
    for name, view in views.items():
        assert "Elm Court" in str(view), name
        assert "Quince" not in str(view), name


def test_what_was_extracted_from_a_corrected_note_goes_and_is_not_found_again(campus, server):
    mia = campus.mia
    old_id = note(mia, "We decided to use Kafka for the tansy feed. Ada Okafor works on Atlas.")
    mia("memory.correct", id=old_id, text="We decided to use Redis for the tansy feed. Ada Okafor works on Borealis.")
    mia("extraction.rerun")
    extract(server)
    [decision] = mia.listed("decisions.list")
    assert "Redis" in decision["text"]
    assert list_values(mia) == ["Borealis"]


def test_an_agents_fact_ends_only_if_the_correction_takes_its_words_away(campus):
    mia = campus.mia
    old_id = note(mia, "Rack: Oak. Colour: teal.")
    for predicate, value in (("rack", "Oak"), ("colour", "teal")):
        mia.agent()("facts.set", subject="Atlas", predicate=predicate, value=value, evidence=[old_id])
    mia("memory.correct", id=old_id, text="Rack: Elm. Colour: teal.")
    assert list_values(mia, "Atlas") == ["teal"]


@pytest.mark.parametrize(("old_text", "new_text"), [("Tansy #private", "Sorrel"), ("Tansy", "Tansy #private")])
def test_both_versions_of_a_note_are_private_if_either_is(campus, old_text, new_text):
    campus.mia("memory.correct", id=note(campus.mia, old_text), text=new_text)
    assert campus.mia.agent().listed("memory.list") == []
    assert len(campus.mia.listed("memory.list")) == 2


def test_forgetting_a_correction_forgets_the_earlier_version_but_not_the_other_way_round(campus):
    mia = campus.mia
    first_id = note(mia, "Tansy")
    second_id = mia("memory.correct", id=first_id, text="Sorrel")["id"]
    third_id = mia("memory.correct", id=second_id, text="Quince")["id"]
    mia("memory.forget", id=first_id)
    assert [event["text"] for event in mia.listed("memory.list")] == ["Sorrel", "Quince"]
    mia("memory.forget", id=third_id)
    assert mia.listed("memory.list") == []


def test_only_a_current_note_can_be_corrected(campus):
    mia = campus.mia
    [turn_id] = meet(mia, "sync", "Ada Okafor: Hello.")
    note_id = note(mia, "Tansy")
    mia.refused("invalid", "memory.correct", id=turn_id, text="Goodbye.")
    mia.refused("invalid", "memory.correct", id=note_id, text="Tansy ")
    mia("memory.correct", id=note_id, text="Sorrel")
    mia.refused("conflict", "memory.correct", id=note_id, text="Quince")


def test_adding_a_value_changes_no_other_subject_and_revives_no_old_value(campus):
    mia = campus.mia
    state(mia, "Aster")
    state(mia, "Atlas")
    state(mia, "Borealis", existing="keep")
    assert list_values(mia) == ["Atlas", "Borealis"]
    state(mia, "Atlas", subject="Ben Ito")
    state(mia, "Comet", subject="Ben Ito")
    assert list_values(mia, "Ben Ito") == ["Comet"]


def test_replacing_ends_every_value_that_the_caller_may_end(campus):
    mia = campus.mia
    agent = mia.agent()
    state(mia, "Atlas", many=True)
    state(agent, "Borealis")
    state(agent, "Comet", existing="replace")
    assert list_values(mia) == ["Atlas", "Comet"]
    state(mia, "Dune", existing="replace")
    assert list_values(mia) == ["Dune"]


def test_correcting_one_value_keeps_the_others_and_its_privacy(campus):
    mia = campus.mia
    state(mia, "Atlas", many=True)
    wrong_id = state(mia, "Boreals", private=True)["id"]
    assert mia("facts.correct", id=wrong_id, value="Borealis")["supersedes"] == wrong_id
    assert list_values(mia) == ["Atlas", "Borealis"]
    assert list_values(mia.agent()) == ["Atlas"]
    mia.refused("conflict", "facts.correct", id=wrong_id, value="Comet")


@pytest.mark.parametrize("is_marked", [False, True])
def test_sharing_a_session_keeps_the_correction_of_a_note_that_was_private_by_itself(campus, is_marked):
    mia = campus.mia
    note(mia, "Quince", type="note", session="chat", private=True)
    old_id = note(mia, "Tansy #private" if is_marked else "Tansy", type="note", session="chat")
    if not is_marked:
        mia("memory.make_private", ids=[old_id])
    mia("memory.correct", id=old_id, text="Sorrel")
    mia("memory.share", session="chat")
    assert [event["text"] for event in mia.agent().listed("memory.list")] == ["Quince"]


def test_hiding_a_correction_hides_every_earlier_version(campus):
    mia = campus.mia
    second_id = mia("memory.correct", id=note(mia, "Tansy"), text="Sorrel")["id"]
    mia("memory.make_private", ids=[mia("memory.correct", id=second_id, text="Quince")["id"]])
    assert mia.agent().listed("memory.list") == []
