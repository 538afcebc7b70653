"""What a person confirms, edits or dismisses outlasts any later extraction, and no agent overrules it."""

from datetime import timedelta

from tests.support.extraction import do_job, extract, meet, note, texts

TURNS = (
    "Ada Okafor: We decided to use PostgreSQL for Atlas.",
    "Ben Ruiz: We agreed to paint the shed green.",
    "Cleo Marsh: We decided to move the ferns indoors.",
)


def test_confirmed_edited_and_dismissed_decisions_outlast_both_extractors(campus, server):
    mia = campus.mia
    meet(mia, "sync", *TURNS)
    confirmed, edited, dismissed = mia.listed("decisions.list")
    mia("decisions.update", id=confirmed["id"], status="current")
    mia("decisions.update", id=edited["id"], text="The shed becomes\nolive.")
    mia("decisions.update", id=dismissed["id"], status="dismissed")
    reviewed = mia.listed("decisions.list")
    assert [decision["text"] for decision in reviewed] == [confirmed["text"], "The shed becomes olive."]

    mia("extraction.rerun", session="sync")
    extract(server)
    assert mia.listed("decisions.list") == reviewed
    rewordings = [
        {"text": "The outbuilding gets a coat of green.", "quotes": ["paint the shed"]},
        {"text": "Plants winter inside.", "quotes": ["move the ferns indoors"]},
        {"text": "The porch is cleared.", "quotes": ["the ferns"]},
    ]
    do_job(mia.agent(), decisions=rewordings)
    assert mia.listed("decisions.list") == reviewed


def test_an_agent_may_finish_a_commitment_that_its_owner_confirmed_and_change_nothing_else(campus):
    note(campus.mia, "Send the plan.", type="commitment")
    agent = campus.mia.agent()
    commitment_id = agent.listed("commitments.list")[0]["id"]
    agent("commitments.update", id=commitment_id, text="Send the migration plan.")
    campus.mia("commitments.update", id=commitment_id, status="open")

    agent.refused("forbidden", "commitments.update", id=commitment_id, text="Send the keys.")
    agent.refused("forbidden", "commitments.update", id=commitment_id, status="dismissed")
    assert agent("commitments.update", id=commitment_id, status="done")["text"] == "Send the migration plan."
    agent.refused("forbidden", "commitments.update", id=commitment_id, status="open")


def test_a_guess_is_never_overdue_until_it_is_confirmed(campus, server):
    meet(campus.mia, "sync", "Ben Ruiz: The lease, by tomorrow, that might land on my desk.", days_ago=5)
    guess = {"text": "Check the lease.", "owner": "Ben", "due": "2030-03-07", "tentative": True}
    do_job(campus.mia.agent(), commitments=[{**guess, "quotes": ["by tomorrow"]}])
    [suggested] = campus.mia.listed("commitments.list", status="suggested")
    assert not suggested["overdue"]
    assert "Check the lease" not in campus.mia("context.get", prompt="lease")["text"]

    assert campus.mia("commitments.update", id=suggested["id"], status="open")["overdue"]
    assert "Check the lease" in campus.mia("context.get", prompt="lease")["text"]
    server.clock.now += timedelta(days=100)
    assert texts(campus.mia, "commitments.list", status="open") == ["Check the lease."]


def test_a_commitment_that_nobody_confirmed_lapses(campus):
    for text, days_ago, due in (("a", 13, None), ("b", 15, None), ("c", 60, "2030-02-09"), ("d", 60, "2030-02-08")):
        note(campus.mia, text, days_ago, type="commitment", data={"due": due})
    assert sorted(texts(campus.mia, "commitments.list", status="open")) == ["a", "c"]
    assert sorted(texts(campus.mia, "commitments.list", status="lapsed")) == ["b", "d"]


def test_a_reopened_commitment_is_not_closed_again_by_the_same_report(campus, server):
    note(campus.mia, "I'll send the migration plan by Friday.", days_ago=3)
    note(campus.mia, "I sent the migration plan.")
    [commitment] = campus.mia.listed("commitments.list", status="done")
    campus.mia("commitments.update", id=commitment["id"], status="open")
    campus.mia("extraction.rerun")
    extract(server)
    assert campus.mia("commitments.get", id=commitment["id"])["status"] == "open"


def test_a_commitments_owner_and_day_can_be_corrected(campus):
    note(campus.mia, "Send the plan.", type="commitment", actor="Ben Ruiz", data={"due": "2030-03-15"})
    commitment_id = campus.mia.listed("commitments.list")[0]["id"]
    assert campus.mia("commitments.update", id=commitment_id, owner="me", due="2030-03-20")["due"] == "2030-03-20"
    assert texts(campus.mia, "commitments.list", owner="me") == ["Send the plan."]
    assert campus.mia("commitments.update", id=commitment_id, no_due=True)["due"] is None


def test_a_private_mark_in_an_edit_hides_the_item(campus):
    note(campus.mia, "We decided to paint the shed green.")
    [decision] = campus.mia.agent().listed("decisions.list")
    campus.mia("decisions.update", id=decision["id"], text="Green, to spite the dean. #private")
    assert campus.mia.agent().listed("decisions.list") == []
    assert campus.mia.agent().search("spite the dean") == []
