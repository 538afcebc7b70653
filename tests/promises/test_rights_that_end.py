"""What the server derived is withheld once its reader loses a team, a grant, a zone or their account."""

from functools import partial

import pytest

from tests.support.campus import PAGE
from tests.support.rhythm import pass_time, run


def test_an_export_has_the_teams_page_in_a_draft_only_while_its_owner_may_read_the_team(campus):
    mia = campus.mia
    mia("memory.record", events=[{"text": "We decided to test the VPN hourly."}])
    run(mia, "draft-proposals")
    assert "Call the desk" in str(mia.listed("me.export"))
    campus.sam("members.remove", team="platform", email=mia.email)
    assert "Call the desk" not in str(mia.listed("me.export"))


def test_an_export_names_a_teams_page_in_a_receipt_only_while_its_owner_may_read_the_team(campus):
    mia = campus.mia
    mia.agent().search("restart")
    assert PAGE in str(mia.listed("me.export"))
    campus.sam("members.remove", team="platform", email=mia.email)
    assert PAGE not in str(mia.listed("me.export"))


def test_a_brief_that_lists_proposals_is_not_shown_to_someone_who_is_now_only_a_guest(campus):
    mia = campus.mia
    sam = campus.sam
    sam("members.set", team="platform", email=mia.email, role="steward")
    sam("proposals.create", team="platform", path=PAGE, append="More", summary="Kestrel steps")
    campus.otto("members.set", team="desk", email=mia.email, role="reader")
    sam("grants.create", team="platform", to_team="desk")
    run(mia, "review-reminder")
    assert "Kestrel" in str(mia.listed("inbox.list"))
    sam("members.remove", team="platform", email=mia.email)
    mia.refused("forbidden", "proposals.list", team="platform")
    assert "Kestrel" not in str(mia.listed("inbox.list"))


@pytest.mark.parametrize("change", ["zone", "grant"])
def test_a_repeated_run_does_not_quote_a_vault_that_its_caller_may_no_longer_read(campus, change):
    otto = campus.otto
    sam = campus.sam
    grant = sam("grants.create", team="platform", to_team="desk")
    otto("routines.create", name="watch", prompt="escalation", schedule="0 8 * * *")
    agent = otto.agent(zone="cloud")
    run_watch = partial(agent.post, "routines.run", {"name": "watch"}, {"Idempotency-Key": "today"})
    first_reply = run_watch()
    assert "Call the desk" in first_reply.text
    repeated_reply = run_watch()
    assert "Call the desk" in repeated_reply.text

    if change == "zone":
        sam("zones.set", vault="platform", zones=["on-prem"])
    else:
        sam("grants.revoke", id=grant["id"])
    assert agent.listed("inbox.list") == []
    assert "Call the desk" not in run_watch().text


def test_generated_pages_lose_a_teams_words_with_the_membership(campus):
    mia = campus.mia
    campus.sam("pages.put", vault="platform", path="decisions/queue.md", content="We chose Kafka for the sandpiper.\n")
    mia("memory.record", events=[{"text": f"Tuning of Kafka, step {number}."} for number in range(5)])
    mia("memory.consolidate")

    def mentions_team_page(path):
        """Return whether one of Mia's pages quotes or names the team's page."""
        content = mia("pages.get", vault="me", path=path)["content"]
        return "sandpiper" in content or "queue" in content

    assert mentions_team_page("generated/why/Kafka.md")
    assert mentions_team_page("generated/wiki/Kafka.md")
    mia("members.remove", team="platform", email=mia.email)
    assert not mentions_team_page("generated/why/Kafka.md")
    assert not mentions_team_page("generated/wiki/Kafka.md")


def test_nothing_is_fetched_or_sent_for_someone_who_is_deactivated(connected_campus):
    mia = connected_campus.mia
    site = connected_campus.site
    connected_campus.publish_appointment()
    mia("tasks.create", text="Sweep", needs_go=True)
    mia("routines.update", name="morning-brief", channel="chat")

    def collect_a_days_requests():
        """Let a day pass, and return the paths that the server requested from the site meanwhile."""
        site.requests.clear()
        pass_time(connected_campus.server, days=1)
        return {request.path for request in site.requests}

    connected_campus.admin("people.deactivate", email=mia.email)
    assert collect_a_days_requests() == set()
    connected_campus.admin("people.reactivate", email=mia.email)
    assert collect_a_days_requests() == {"/diary", "/chat"}
