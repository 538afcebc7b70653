"""Search puts what is current first, and marks what has been replaced. The data is fictional."""

import pytest

from tests.support.extraction import do_job, extract, meet, note

GROUP = ("Ben Ruiz: Makes sense to me.", "Cleo Marsh: Good, thank you all.")
OLD_NOTE = "The herbarium key is kept in locker 41, by the stairs."


def search(caller, query, **fields):
    """Return the text of each hit in the caller's own memory, and whether it is superseded."""
    return [(hit["text"], hit["superseded"]) for hit in caller.search(query, scope=["me"], **fields)]


def texts(caller, query, **fields):
    """Return the text of each hit in the caller's own memory."""
    return [text for text, _ in search(caller, query, **fields)]


def set_locker(caller, value, year, **fields):
    """Say where the herbarium key is from the start of a year, and return the fact's id."""
    fact = {"subject": "Herbarium key", "predicate": "place", "value": value}
    return caller("facts.set", **fact, valid_from=f"{year}-01-01T00:00:00Z", **fields)["id"]


@pytest.fixture
def mia(campus):
    """Return Mia, who has noted where a key is, and has stated that as a fact."""
    set_locker(campus.mia, "locker 41", 2028, evidence=[note(campus.mia, OLD_NOTE, days_ago=800)])
    return campus.mia


def test_a_corrected_fact_comes_first_and_its_old_evidence_is_marked(mia):
    assert (OLD_NOTE, False) in search(mia, "where is the herbarium key kept")
    new_id = set_locker(mia, "the safe", 2030)
    assert search(mia, "where is the herbarium key kept") == [
        ("Herbarium key place: the safe", False),
        (OLD_NOTE, True),
    ]
    [old_hit] = mia.search("herbarium", origin="event")
    assert old_hit["replacement"] == {"origin": "fact", "id": new_id, "text": "Herbarium key place: the safe"}


def test_an_old_value_leads_to_the_latest_one(mia):
    set_locker(mia, "the porter", 2029)
    set_locker(mia, "the safe", 2030)
    hits = search(mia, "locker 41")
    assert hits[0] == ("Herbarium key place: the safe", False)
    assert ("Herbarium key place: locker 41", True) in hits


def test_a_question_about_the_past_gets_the_old_value_first(mia):
    set_locker(mia, "the safe", 2030)
    hits = search(mia, "Where was the herbarium key before?", origin="fact")
    assert hits == [("Herbarium key place: locker 41", True), ("Herbarium key place: the safe", False)]


def test_a_value_that_holds_again_is_not_marked(mia):
    set_locker(mia, "the safe", 2029)
    set_locker(mia, "locker 41", 2030)
    assert (OLD_NOTE, False) in search(mia, "herbarium key")


def test_an_uncited_note_is_marked_unless_it_reports_the_change(mia):
    uncited = "Fetched the herbarium key from locker 41."
    report = "The herbarium key went from locker 41 to the safe."
    note(mia, uncited, days_ago=700)
    note(mia, report, days_ago=70)
    set_locker(mia, "the safe", 2030)
    hits = search(mia, "herbarium key")
    assert (uncited, True) in hits
    assert (report, False) in hits


def test_a_note_that_is_found_for_something_else_brings_no_replacement(mia):
    set_locker(mia, "the safe", 2030)
    assert search(mia, "stairs") == [(OLD_NOTE, True)]


def test_a_private_correction_changes_nothing_for_a_token_without_private_access(mia):
    agent = mia.agent()
    before = agent.search("herbarium key locker")
    set_locker(mia, "the safe", 2030, private=True)
    assert agent.search("herbarium key locker") == before
    assert (OLD_NOTE, True) in search(mia, "herbarium key locker")


def test_forgetting_a_correction_takes_the_mark_away(mia):
    correction = note(mia, "It is in the safe.")
    set_locker(mia, "the safe", 2030, evidence=[correction])
    mia("memory.forget", id=correction)
    assert (OLD_NOTE, False) in search(mia, "herbarium key")


def test_a_replaced_decision_and_its_turn_follow_the_replacement_and_its_turn(campus):
    mia = campus.mia
    agent = mia.agent()
    meet(mia, "first", "Ada Okafor: So the tansy contract, we are not renewing it.", *GROUP, days_ago=2)
    do_job(agent, decisions=[{"text": "The supplier agreement lapses.", "quotes": ["we are not renewing it"]}])
    [first] = mia.listed("decisions.list")
    [turn, *_] = meet(mia, "second", "Ada Okafor: Tansy stays another year.", *GROUP)
    do_job(agent, decisions=[{"text": "Tansy is kept.", "quotes": ["Tansy stays"], "replaces": first["id"]}])
    assert search(mia, "supplier agreement") == [
        ("Tansy is kept.", False),
        ("Tansy stays another year.", False),
        ("The supplier agreement lapses.", True),
        ("So the tansy contract, we are not renewing it.", True),
    ]
    assert mia.search("supplier agreement")[0]["evidence"] == [{"event": turn, "quote": "Tansy stays"}]


@pytest.mark.parametrize("origin", ["decision", "commitment"])
def test_an_item_that_repeats_its_event_is_found_once_and_under_its_own_origin(campus, server, origin):
    event_id = note(campus.mia, "Repaint the glasshouse.", type=origin)
    extract(server)
    [item] = campus.mia.listed(f"{origin}s.list")
    assert [hit["id"] for hit in campus.mia.search("glasshouse")] == [event_id]
    assert [hit["id"] for hit in campus.mia.search("glasshouse", origin=origin)] == [item["id"]]
    campus.mia(f"{origin}s.update", id=item["id"], status="dismissed")
    assert campus.mia.search("glasshouse", origin=origin) == []


def test_the_later_of_two_statements_comes_first_unless_the_question_is_about_the_past(campus):
    earlier = "The seed bank holds 300 jars."
    later = "After the autumn harvest, the seed bank holds 340 jars."
    note(campus.mia, earlier, days_ago=90)
    note(campus.mia, later, days_ago=3)
    assert texts(campus.mia, "How many jars does the seed bank hold?") == [later, earlier]
    assert texts(campus.mia, "How many jars does the seed bank hold?", limit=1) == [later]
    assert texts(campus.mia, "How many jars did the seed bank originally hold?") == [earlier, later]


@pytest.mark.parametrize("query", ["staging database host", "Which host has the Fernleaf database?"])
def test_a_later_statement_on_another_subject_stays_behind(campus, query):
    wanted = "The staging database of Fernleaf is on host alder."
    note(campus.mia, wanted, days_ago=90)
    note(campus.mia, "The live database of Oakroot is on host birch.", days_ago=3)
    for number in range(8):
        note(campus.mia, f"Fernleaf staging run {number} went well.", days_ago=100)
    assert texts(campus.mia, query)[0] == wanted
