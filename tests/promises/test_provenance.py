"""Briefs, drafts and guidance follow their sources, and nothing else. All that is recorded here is fictional."""

from datetime import timedelta

import pytest

from service.commands.maintenance import reindex
from tests.support.backups import faults_in
from tests.support.campus import PAGE
from tests.support.disk import holds
from tests.support.extraction import do_job, note
from tests.support.language_model import LanguageModel
from tests.support.rhythm import claiming, follow, meeting, revising, run

pytestmark = pytest.mark.slow

DECISION = "We decided to move the VPN to the kestrel gateway."
CORRECTION = "Never mention the kestrel to the dean."


@pytest.fixture
def modelled(start, snapshot):
    """Mia, on a server whose default model is a stand-in, and that stand-in."""
    with LanguageModel(claiming()) as model:
        server = start(models={"local": model.endpoint()}, default_model="local")
        yield snapshot.campus.on(server).mia, model


def read_inbox(person):
    """Return the text of all of the person's briefs."""
    return "\n".join(brief["text"] for brief in person.listed("inbox.list"))


def list_drafts(person):
    """Return the person's drafts for `platform`."""
    return person.listed("proposals.list", team="platform", state="draft")


def list_linked_kinds(server):
    """Return the kinds of derived thing that have any link."""
    return {link["derived_kind"] for link in server.rows()["provenance"]}


def is_on_disk(server, text):
    """Scrub the storage, and return whether it still has a text."""
    server.operate("north", "storage.scrub")
    return holds(server, text)


def test_forgetting_an_unrelated_note_leaves_every_brief_as_it_was(campus):
    mia = campus.mia
    old_id = note(mia, "Lunch was soup.", days_ago=400)
    note(mia, DECISION)
    for routine in ("evening-wrap", "draft-proposals", "morning-brief"):
        run(mia, routine)
    briefs = mia.listed("inbox.list")
    assert len(briefs) == 3
    assert mia("memory.forget", id=old_id)["briefs"] == 0
    assert mia.listed("inbox.list") == briefs
    assert len(list_drafts(mia)) == 1


def test_forgetting_takes_from_a_brief_only_the_lines_that_quote_or_count_the_event(campus, server):
    mia = campus.mia
    forgotten_id = note(mia, "Call the kestrel clinic.")
    last_id = note(mia, "Lunch was soup.")
    assert "Today's events: 2" in run(mia, "evening-wrap")
    assert mia("memory.forget", id=forgotten_id, preview=True)["briefs"] == 1
    assert "kestrel" in read_inbox(mia)

    mia("memory.forget", id=forgotten_id)
    assert read_inbox(mia) == "# Evening wrap\n\n## Noted\n\n- Lunch was soup.\n"
    assert not is_on_disk(server, "kestrel")
    mia("memory.forget", id=last_id)
    assert mia.listed("inbox.list") == []
    assert list_linked_kinds(server) == set()


def test_forgetting_one_of_the_lines_that_a_brief_only_counts_removes_the_count(campus):
    mia = campus.mia
    *_, last_id = mia("memory.record", events=[{"text": f"Note {number}"} for number in range(27)])["ids"]
    assert "And 2 more." in run(mia, "evening-wrap")
    mia("memory.forget", id=last_id)
    assert "more." not in read_inbox(mia)
    assert "Note 24" in read_inbox(mia)


def test_forgetting_the_turn_that_names_a_meeting_takes_the_heading_and_leaves_the_decision(campus):
    mia = campus.mia
    [first_id] = meeting(mia, "One", "Rita Vance: Hi.", data={"title": "Tansy talks"})
    meeting(mia, "One", f"Sam Okoro: {DECISION}")
    assert "## Tansy talks" in run(mia, "meeting-debrief")
    mia("memory.forget", id=first_id)
    assert read_inbox(mia) == f"# Meeting debrief\n\n## Untitled\n\n- Decided: {DECISION} (Sam Okoro)\n"


def test_forgetting_reaches_the_lines_about_a_task_a_draft_and_a_disputed_fact(campus, server):
    mia = campus.mia
    event_id = note(mia, DECISION)
    mia("tasks.create", text="Order the kestrel", evidence=event_id, needs_go=True)
    mia("facts.set", subject="Kestrel", predicate="rack", value="One", evidence=[event_id])
    mia.agent()("facts.set", subject="Kestrel", predicate="rack", value="Two", evidence=[event_id])
    run(mia, "draft-proposals")
    assert run(mia, "morning-brief").lower().count("kestrel") == 3

    result = mia("memory.forget", id=event_id)
    assert {name: result[name] for name in ("briefs", "drafts", "tasks")} == {"briefs": 2, "drafts": 1, "tasks": 1}
    assert "Last week in Platform" in read_inbox(mia)
    assert "kestrel" not in repr(server.rows()).lower()
    assert faults_in(server.settings) == []


def test_forgetting_a_decision_takes_its_line_from_a_brief_though_its_draft_was_submitted(campus, server):
    mia = campus.mia
    event_id = note(mia, DECISION)
    run(mia, "draft-proposals")
    run(mia, "review-reminder")
    [draft] = list_drafts(mia)
    mia("proposals.submit", id=draft["id"], revision=1)
    assert "draft" not in list_linked_kinds(server)
    assert mia("memory.forget", id=event_id)["drafts"] == 0
    assert mia.listed("inbox.list") == []
    assert mia("proposals.get", id=draft["id"])["state"] == "open"


def test_forgetting_a_decision_removes_its_withdrawn_draft(campus, server):
    mia = campus.mia
    event_id = note(mia, DECISION)
    run(mia, "draft-proposals")
    mia("proposals.withdraw", id=list_drafts(mia)[0]["id"])
    mia("memory.forget", id=event_id)
    assert not is_on_disk(server, "kestrel")
    assert list_linked_kinds(server) == set()


def test_forgetting_a_name_removes_it_from_the_briefs_of_the_night(campus, server):
    mia = campus.mia
    for days_ago in (1, 2, 3):
        note(mia, "More trouble with Kestrel today.", days_ago, source="diary")
    for routine in ("consolidate", "weekly-synthesis"):
        assert "Kestrel" in run(mia, routine)
    mia("memory.forget", source="diary")
    assert "kestrel" not in repr(server.rows()).lower()


def test_forgetting_one_source_of_a_draft_has_the_next_run_write_it_from_the_other(campus, server):
    mia = campus.mia
    forgotten_id = note(mia, "Run the VPN test hourly, on the kestrel.", session="s")
    note(mia, "Yes, agreed: an hourly VPN test from April.", session="s")
    quotes = ["Run the VPN test hourly, on the kestrel", "agreed: an hourly VPN test from April"]
    do_job(mia.agent(), decisions=[{"text": "The kestrel runs the VPN test hourly.", "quotes": quotes}])
    run(mia, "draft-proposals")
    assert "kestrel" in list_drafts(mia)[0]["diff"]

    server.clock.now += timedelta(days=5)
    mia("memory.forget", id=forgotten_id)
    assert not is_on_disk(server, "kestrel")
    run(mia, "draft-proposals")
    assert [draft["summary"] for draft in list_drafts(mia)] == ["agreed: an hourly VPN test from April"]


def test_forgetting_anything_that_a_model_was_shown_removes_its_summary(modelled):
    mia, model = modelled
    note(mia, "Lunch was soup.", days_ago=0.1)
    unquoted_id = note(mia, "Call the kestrel clinic.")
    model.reply = claiming(("The lunch was soup.", 1, "Lunch was soup"))
    assert "The lunch was soup." in run(mia, "evening-wrap")
    mia("memory.forget", id=unquoted_id)
    assert read_inbox(mia) == "# Evening wrap\n\n## Noted\n\n- Lunch was soup.\n"


def test_a_note_that_is_forgotten_during_a_run_is_in_neither_its_reply_nor_its_brief(modelled):
    mia, model = modelled
    forgotten_id = note(mia, "Call the kestrel clinic.", days_ago=0.1)
    note(mia, "Lunch was soup.")

    def forget_meanwhile(_):
        """Forget the note while the server waits for the model, then reply as the model."""
        mia("memory.forget", id=forgotten_id)
        return claiming(("Call the kestrel clinic.", 1))

    model.reply = forget_meanwhile
    assert run(mia, "evening-wrap") == "# Evening wrap\n\n## Noted\n\n- Lunch was soup.\n"
    assert "Lunch was soup." in read_inbox(mia)
    assert not is_on_disk(mia.server, "kestrel")


@pytest.mark.parametrize("routine", ["evening-wrap", "draft-proposals"])
def test_words_that_are_edited_away_during_a_run_are_forgotten_by_its_brief_and_its_drafts(modelled, routine):
    mia, model = modelled
    follow(mia, DECISION)

    def edit_meanwhile(_):
        """Edit the message while the server waits for the model, then reply as the model."""
        follow(mia, "Never mind.")
        return claiming()

    model.reply = edit_meanwhile
    assert "kestrel" not in run(mia, routine)
    assert "kestrel" in model.read
    assert "kestrel" not in repr(mia.server.rows())


def test_words_that_are_edited_out_of_a_plain_note_during_a_run_are_forgotten_by_its_brief(modelled):
    mia, model = modelled
    follow(mia, "Call the kestrel clinic.")
    model.reply = lambda _: follow(mia, "Call the clinic.") or claiming()
    assert "kestrel" not in run(mia, "evening-wrap")
    assert "Call the clinic." in run(mia, "evening-wrap")


def test_an_edit_that_only_adds_words_leaves_briefs_and_drafts_alone(campus):
    mia = campus.mia
    follow(mia, DECISION)
    run(mia, "evening-wrap")
    run(mia, "draft-proposals")
    inbox = read_inbox(mia)
    [draft] = list_drafts(mia)
    follow(mia, f"{DECISION} Thanks, all!")
    assert read_inbox(mia) == inbox
    assert list_drafts(mia) == [draft]
    follow(mia, "Thanks, all!")
    assert "kestrel" not in read_inbox(mia)


def test_a_forgotten_prompt_takes_its_guidance_out_of_search_pages_briefs_and_the_disk(campus, server):
    mia = campus.mia
    prompt_id = note(mia, CORRECTION, type="prompt", session="s")
    assert CORRECTION in run(mia, "retrospective")
    assert f"- {CORRECTION}\n" in mia.agent()("pages.get", vault="me", path="generated/guidance.md")["content"]
    assert mia.listed("pages.list", vault="me") == []

    assert mia("memory.forget", id=prompt_id)["guidance"] == 1
    assert mia.listed("guidance.list") == []
    mia.refused("not_found", "pages.get", vault="me", path="generated/guidance.md")
    assert not is_on_disk(server, "kestrel")
    assert list_linked_kinds(server) == set()
    assert mia.search("kestrel dean") == []


def test_guidance_that_two_prompts_gave_is_one_line_until_both_are_forgotten(campus):
    mia = campus.mia
    first_id = note(mia, CORRECTION, type="prompt")
    second_id = note(mia, CORRECTION, type="prompt")
    run(mia, "retrospective")
    mia("memory.forget", id=first_id)
    assert [line["evidence"] for line in mia.listed("guidance.list")] == [[second_id]]
    mia("memory.forget", id=second_id)
    assert mia.listed("guidance.list") == []


def test_forgetting_a_prompt_removes_the_draft_that_a_model_worded_under_its_guidance(modelled):
    mia, model = modelled
    prompt_id = note(mia, "Always write in the manner of a heron.", type="prompt")
    note(mia, "We decided to test the VPN hourly.")
    run(mia, "retrospective")
    model.reply = revising("Like a heron, test the VPN hourly.")
    run(mia, "draft-proposals")
    assert "manner of a heron" in model.read
    assert "heron" in list_drafts(mia)[0]["diff"]
    mia("memory.forget", id=prompt_id)
    assert not is_on_disk(mia.server, "heron")


def test_a_brief_is_private_only_if_it_draws_on_something_private(campus):
    mia = campus.mia
    agent = mia.agent()
    note(mia, "Call the kestrel clinic.", days_ago=3, private=True)
    note(mia, "Lunch was soup.")
    run(mia, "evening-wrap")
    assert len(agent.listed("inbox.list")) == 1
    # The next wrap does not quote this turn, but counts it.
    note(mia, "Hello.", session="s", private=True)
    run(mia, "evening-wrap")
    assert len(agent.listed("inbox.list")) == 1
    assert len(mia.listed("inbox.list")) == 2


def test_a_brief_that_quoted_a_private_page_stays_private_when_the_page_is_rewritten(campus):
    mia = campus.mia
    mia("routines.create", name="watch", prompt="kestrel", schedule="0 8 * * *")
    mia("pages.put", vault="me", path="a.md", content="Kestrel #private")
    assert "Kestrel" in run(mia, "watch")
    mia("pages.put", vault="me", path="a.md", content="Nothing here")
    assert mia.agent().listed("inbox.list") == []


def test_a_decision_that_becomes_private_hides_its_briefs_and_loses_its_draft(campus):
    mia = campus.mia
    agent = mia.agent()
    note(mia, DECISION)
    run(mia, "draft-proposals")
    run(mia, "review-reminder")
    assert len(agent.listed("inbox.list")) == 2
    mia("decisions.update", id=mia.listed("decisions.list")[0]["id"], text=f"{DECISION} #private")
    assert agent.listed("inbox.list") == []
    assert "Nothing to report" in run(mia, "draft-proposals")
    assert list_drafts(mia) == []


def test_no_link_outlives_an_expired_run_or_a_deleted_routine(campus, server):
    mia = campus.mia
    note(mia, "Call the kestrel clinic.")
    mia("routines.create", name="watch", prompt="kestrel", schedule="0 8 * * *")
    run(mia, "watch")
    assert list_linked_kinds(server) == {"brief"}
    mia("routines.delete", name="watch")
    assert list_linked_kinds(server) == set()

    run(mia, "evening-wrap")
    server.clock.now += timedelta(days=31)
    server.operate("north", "routines.tidy")
    assert list_linked_kinds(server) == set()


@pytest.mark.parametrize("table", ["briefs", "drafts", "tasks", "guidance_lines"])
def test_verify_reports_the_links_that_forgetting_would_follow_to_nothing(campus, server, monkeypatch, table):
    mia = campus.mia
    mia("tasks.create", text="Tell the desk", evidence=note(mia, DECISION))
    note(mia, CORRECTION, type="prompt")
    run(mia, "retrospective")
    run(mia, "draft-proposals")
    assert faults_in(server.settings) == []
    with server.overseer.execution_options(writes=True).begin() as connection:
        connection.exec_driver_sql(f"DELETE FROM {table}")
    [fault] = faults_in(server.settings)
    assert "provenance links belong to nothing" in str(fault)
    monkeypatch.setenv("QUADRANGLE_DATABASE_URL", server.settings.database_url or "")
    reindex(server.settings.data)
    assert faults_in(server.settings) == []


def test_forgetting_on_a_node_reaches_a_draft_that_was_set_aside_and_restored(campus, node):
    event_id = note(node.owner, DECISION)
    run(node.owner, "draft-proposals")
    campus.sam("members.remove", team="platform", email=campus.mia.email)
    node.sync()
    assert faults_in(node.owner.server.settings) == []
    campus.sam("members.set", team="platform", email=campus.mia.email, role="member")
    node.sync()
    assert [draft["path"] for draft in list_drafts(node.owner)] == [PAGE]
    node.owner("memory.forget", id=event_id)
    assert list_drafts(node.owner) == []


def test_a_node_keeps_a_drafts_links_until_the_hub_has_the_proposal(node):
    note(node.owner, DECISION)
    run(node.owner, "draft-proposals")
    node.owner("proposals.submit", id=list_drafts(node.owner)[0]["id"], revision=1)
    assert "draft" in list_linked_kinds(node.owner.server)
    assert faults_in(node.owner.server.settings) == []
    node.sync()
    assert "draft" not in list_linked_kinds(node.owner.server)


def edit_the_draft(person):
    """Have the routine write a draft, add the person's own words to it, and return its id."""
    run(person, "draft-proposals")
    [draft] = list_drafts(person)
    person("proposals.update", id=draft["id"], append="Ring the desk first.")
    return draft["id"]


@pytest.mark.parametrize("change", ["made private", "edited"])
def test_an_edited_draft_outlasts_a_change_to_its_source_in_private_until_that_is_forgotten(campus, server, change):
    mia = campus.mia
    follow(mia, DECISION)
    [event] = mia.listed("memory.list", newest_first=True)
    draft_id = edit_the_draft(mia)
    assert len(list_drafts(mia.agent())) == 1
    if change == "edited":
        follow(mia, "Never mind.")
    else:
        mia("memory.make_private", ids=[event["id"]])
    assert "Ring the desk first." in mia("proposals.get", id=draft_id)["content"]
    assert list_drafts(mia.agent()) == []
    assert faults_in(server.settings) == []
    assert mia("memory.forget", id=event["id"])["drafts"] == 1
    assert list_drafts(mia) == []


def test_an_edited_draft_that_a_node_set_aside_outlasts_a_source_that_becomes_private(campus, node):
    event_id = note(node.owner, DECISION)
    draft_id = edit_the_draft(node.owner)
    campus.sam("members.remove", team="platform", email=campus.mia.email)
    node.sync()
    node.owner("memory.make_private", ids=[event_id])
    campus.sam("members.set", team="platform", email=campus.mia.email, role="member")
    node.sync()
    assert "Ring the desk first." in node.owner("proposals.get", id=draft_id)["content"]
    assert list_drafts(node.owner.agent()) == []
    node.owner("memory.forget", id=event_id)
    assert list_drafts(node.owner) == []
