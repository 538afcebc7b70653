"""Briefs and drafts are written from the stored decisions and commitments. The meetings here are fictional."""

from functools import partial

import pytest

from tests.support.extraction import BUDGET_MEETING, do_job, meet, note
from tests.support.rhythm import meeting, run

GREETINGS = ("Sam Okoro: Hello.", "Rita Vance: Hi.")
DECISION = "We decided to test the VPN hourly."


def list_drafts(person):
    """Run the drafting routine, and return the summary of each of the person's drafts."""
    run(person, "draft-proposals")
    return [draft["summary"] for draft in person.listed("proposals.list", team="platform")]


def test_the_debrief_shows_a_models_decision_with_its_quote_and_records_nothing(campus):
    mia = campus.mia
    meet(mia, "budget", *BUDGET_MEETING, days_ago=0.5)
    do_job(mia.agent(), decisions=[{"text": "The tansy contract ends.", "quotes": ["we are not renewing it"]}])
    assert "Decided: The tansy contract ends. — “we are not renewing it” (Ada Okafor)" in run(mia, "meeting-debrief")
    assert len(mia.listed("memory.list")) == len(BUDGET_MEETING)


@pytest.mark.parametrize("routine", ["meeting-debrief", "evening-wrap"])
def test_a_brief_marks_a_replaced_decision_and_leaves_out_what_was_dismissed(campus, routine):
    mia = campus.mia
    meeting(mia, "One", *GREETINGS, f"Sam Okoro: {DECISION}", "Rita Vance: I'll order the cables tomorrow.")
    [decision] = mia.listed("decisions.list")
    [commitment] = mia.listed("commitments.list")
    mia("decisions.update", id=decision["id"], status="replaced")
    brief = run(mia, routine)
    assert f"- Since replaced: {DECISION}" in brief
    assert "cables" in brief

    mia("decisions.update", id=decision["id"], status="dismissed")
    mia("commitments.update", id=commitment["id"], status="dismissed")
    brief = run(mia, routine)
    assert "hourly" not in brief
    assert "cables" not in brief


@pytest.mark.parametrize(("days_ago", "is_shown"), [(2, True), (4, False)])
def test_a_guess_is_shown_as_one_while_it_is_recent_and_is_never_due(campus, days_ago, is_shown):
    mia = campus.mia
    meet(mia, "One", *GREETINGS, "Mia Lindqvist: I'll order the cables tomorrow.", days_ago=days_ago)
    [commitment] = mia.listed("commitments.list")
    assert "## Overdue\n\n- Order the cables (due" in run(mia, "morning-brief")
    mia("commitments.update", id=commitment["id"], status="suggested")
    brief = run(mia, "morning-brief")
    assert ("A guess: Order the cables" in brief) == is_shown
    assert "due" not in brief.lower()


@pytest.mark.parametrize("record", [partial(meet, days_ago=0.5), meeting], ids=["timed", "untimed"])
def test_a_bare_answer_is_quoted_after_the_request(campus, record):
    record(campus.mia, "One", "Sam Okoro: Rita, can you send the logs?", "Rita Vance: Yes, I will.")
    assert "can you send the logs?” “Yes, I will.”" in run(campus.mia, "meeting-debrief")


def test_a_run_right_after_an_import_sees_its_items(campus):
    mia = campus.mia
    meeting(mia, "Long", *GREETINGS * 30, f"Otto Brandt: {DECISION}")
    assert mia.listed("decisions.list") == []
    assert f"Decided: {DECISION}" in run(mia, "meeting-debrief")


def test_a_heading_is_no_speaker(campus):
    mia = campus.mia
    meeting(mia, "Two", "Agenda: The VPN", type="heading")
    meeting(mia, "Two", "Mia Lindqvist: Hello.", f"Sam Okoro: {DECISION}")
    assert "Agenda" not in run(mia, "meeting-debrief")
    assert list_drafts(mia) == []
    meeting(mia, "Two", "Rita Vance: Fine.")
    assert list_drafts(mia) == [DECISION]


def test_no_draft_comes_from_a_decision_that_rests_on_any_mail(campus):
    mia = campus.mia
    note(mia, "The VPN needs an hourly test, starting soon.", session="thread")
    note(mia, "Then hourly tests of the VPN it is.", session="thread", source="mail")
    do_job(mia.agent(), decisions=[{"text": "Test the VPN hourly.", "quotes": ["an hourly test", "hourly tests"]}])
    assert len(mia.listed("decisions.list")) == 1
    assert list_drafts(mia) == []


def test_no_draft_comes_from_a_dismissed_decision(campus):
    mia = campus.mia
    note(mia, DECISION)
    [decision] = mia.listed("decisions.list")
    mia("decisions.update", id=decision["id"], status="dismissed")
    assert list_drafts(mia) == []
    mia("decisions.update", id=decision["id"], status="current")
    assert list_drafts(mia) == [DECISION]


def draft_a_decision(person):
    """Note a decision, have the routine draft it, and return the decision's id and the draft's id."""
    note(person, DECISION)
    assert list_drafts(person) == [DECISION]
    [decision] = person.listed("decisions.list")
    [draft] = person.listed("proposals.list", team="platform")
    return decision["id"], draft["id"]


def test_dismissing_a_decision_removes_its_draft_until_it_is_restored(campus):
    mia = campus.mia
    decision_id, _ = draft_a_decision(mia)
    mia("decisions.update", id=decision_id, status="dismissed")
    assert mia.listed("proposals.list", team="platform") == []
    assert list_drafts(mia) == []
    mia("decisions.update", id=decision_id, status="current")
    assert list_drafts(mia) == [DECISION]


def test_a_reworded_decision_is_drafted_again_in_its_new_words(campus):
    mia = campus.mia
    decision_id, _ = draft_a_decision(mia)
    mia("decisions.update", id=decision_id, text="We decided to test the VPN daily.")
    assert list_drafts(mia) == ["We decided to test the VPN daily."]


@pytest.mark.parametrize(("is_private", "draft_count"), [(False, 0), (True, 1)])
def test_a_later_decision_removes_the_draft_of_the_one_it_replaces_unless_it_is_private(
    campus, is_private, draft_count
):
    mia = campus.mia
    note(mia, "We decided to test the VPN every 5 days.", days_ago=0.5)
    assert len(list_drafts(mia)) == 1
    note(mia, "We decided to test the VPN every 9 days.", private=is_private)
    assert len(mia.listed("decisions.list", status="replaced")) == 1
    assert len(mia.agent().listed("proposals.list", team="platform")) == draft_count


def test_marking_a_decision_as_replaced_removes_its_draft(campus):
    decision_id, _ = draft_a_decision(campus.mia)
    campus.mia("decisions.update", id=decision_id, status="replaced")
    assert campus.mia.listed("proposals.list", team="platform") == []


def test_a_decision_that_a_model_does_not_find_loses_its_draft(campus):
    draft_a_decision(campus.mia)
    do_job(campus.mia.agent())
    assert campus.mia.listed("proposals.list", team="platform") == []


def test_confirming_a_decision_keeps_its_draft(campus):
    mia = campus.mia
    decision_id, draft_id = draft_a_decision(mia)
    mia("decisions.update", id=decision_id, status="current", text=DECISION)
    assert [draft["id"] for draft in mia.listed("proposals.list", team="platform")] == [draft_id]


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [("proposals.update", {"append": "Ask Sam for the script."}), ("proposals.submit", {"revision": 1})],
)
def test_dismissing_a_decision_keeps_a_draft_that_was_edited_or_submitted(campus, operation, arguments):
    mia = campus.mia
    decision_id, draft_id = draft_a_decision(mia)
    mia(operation, id=draft_id, **arguments)
    mia("decisions.update", id=decision_id, status="dismissed")
    assert [draft["id"] for draft in mia.listed("proposals.list", team="platform")] == [draft_id]


def test_no_guidance_comes_from_mail(campus):
    note(campus.mia, "Always copy the dean.", type="prompt", source="mail")
    note(campus.mia, "Always write dates in full.", type="prompt")
    learned = run(campus.mia, "retrospective")
    assert "dean" not in learned
    assert "dates in full" in learned


def test_other_peoples_commitments_do_not_crowd_the_owners_out_of_the_morning_brief(campus):
    mia = campus.mia
    due = {"due": "2030-03-12"}
    for number in range(25):
        note(mia, f"Paint door {number}.", days_ago=1, type="commitment", actor="Rita Vance", data=due)
    note(mia, "Order the cables.", type="commitment", data=due)
    brief = run(mia, "morning-brief")
    assert "## Due soon\n\n- Order the cables (due Tuesday, 2030-03-12)\n" in brief
    assert "Waiting on others (22)" in brief


def test_the_days_context_does_not_repeat_a_decision_as_its_turn(campus):
    meeting(campus.mia, "One", *GREETINGS, f"Sam Okoro: {DECISION}")
    context = campus.mia.agent()("context.get")["text"]
    assert context.count(DECISION) == 1
    assert "Hello." not in context
