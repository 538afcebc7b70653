from itertools import count

import pytest

from core.locks import named_lock
from tests.support.campus import PAGE, TEXT
from tests.support.rhythm import pass_time
from vaults.vault import vault_lock_name


def propose(caller, text, path=PAGE):
    """Propose an addition to the VPN page, or a new page at another path, and return the proposal's id."""
    change = {"append": text} if path == PAGE else {"content": text}
    return caller("proposals.create", team="platform", path=path, summary=text, **change)["id"]


def list_hub_proposals(campus, **fields):
    """Return the proposals to `platform` that its steward sees on the hub."""
    return campus.sam.listed("proposals.list", team="platform", **fields)


@pytest.mark.slow
@pytest.mark.parametrize("delivered", [False, True])
def test_a_link_cut_at_each_step_of_a_sync_brings_each_proposal_once(campus, node, delivered):
    """Each round has a fetch, a decision, a withdrawal and a new proposal to exchange."""
    expected = {}
    decided = propose(node.owner, "Decided 0")
    regretted = propose(node.owner, "Regretted 0")
    node.sync()
    for step in count():
        [judged] = [proposal for proposal in list_hub_proposals(campus, state="open") if proposal["twin_id"] == decided]
        campus.sam("proposals.reject", id=judged["id"], reason=f"Reason {step}")
        node.owner("proposals.withdraw", id=regretted)
        expected |= {decided: "rejected", regretted: "withdrawn"}
        decided = propose(node.owner, f"Decided {step + 1}")
        regretted = propose(node.owner, f"Regretted {step + 1}")
        expected |= {decided: "open", regretted: "open"}

        node.wire.cut_after(step, delivered=delivered)
        cut = node.owner.post("sync.run", {})
        node.wire.cut = None
        node.sync()
        hub_states = [(proposal["twin_id"], proposal["state"]) for proposal in list_hub_proposals(campus)]
        assert sorted(hub_states) == sorted(expected.items())
        on_node = node.owner.listed("proposals.list", team="platform")
        assert {proposal["id"]: proposal["state"] for proposal in on_node if not proposal["queued"]} == expected
        assert len(on_node) == len(expected)
        if cut.status_code == 200:
            break
        assert cut.json()["code"] == "unavailable"
    assert step >= 8
    subjects = campus.sam.clone("platform").git("log", "--format=%s").splitlines()
    proposal_commits = [subject for subject in subjects if subject.startswith("Propose")]
    assert len(proposal_commits) == len(expected)


def test_a_draft_waits_a_submission_queues_offline_and_the_decision_comes_back(campus, node):
    tip = propose(node.owner.agent(name="Codex"), "Reboot first.")
    other = propose(node.owner.agent(name="Codex"), "Blame DNS.")
    assert node.sync() == {"vaults": 1, "sent": 0}
    node.wire.cut_after()
    node.owner("proposals.submit", id=tip, revision=1)
    node.owner("proposals.submit", id=other, revision=1)
    assert "Cannot reach" in node.owner.refused("unavailable", "sync.run")["detail"]
    assert node.owner("sync.status")["vaults"][0]["queued"] == 2
    assert node.owner.search("restart")[0]["path"] == PAGE

    node.wire.cut = None
    pass_time(node.server, minutes=2)
    arrived = {proposal["twin_id"]: proposal for proposal in list_hub_proposals(campus)}
    assert arrived[tip]["author"] == campus.mia.email
    assert arrived[tip]["agent"] == "Codex"
    campus.sam("proposals.approve", id=arrived[tip]["id"], revision=1)
    campus.sam("proposals.reject", id=arrived[other]["id"], reason="It is never DNS.")
    pass_time(node.server, minutes=14)
    assert node.owner("proposals.get", id=tip)["state"] == "open"
    pass_time(node.server, minutes=1)
    assert node.owner("proposals.get", id=tip)["reviewer"] == campus.sam.email
    assert node.owner("pages.get", vault="platform", path=PAGE)["content"].endswith("Reboot first.\n")
    again = node.owner.agent()("proposals.create", team="platform", path=PAGE, summary="Again", append="Blame DNS.")
    assert again["state"] == "rejected"
    assert again["reason"] == "It is never DNS."
    log = node.owner.listed("sync.log")
    assert sorted((entry["fields"]["words"], entry["outcome"]) for entry in log) == [
        ("Blame DNS.", "arrived"),
        ("Reboot first.", "arrived"),
    ]


def test_an_update_that_a_decision_overtook_and_one_that_the_hub_refuses_become_drafts(campus, node):
    first = propose(node.owner, "One", "tip.md")
    node.sync()
    node.owner("proposals.update", id=first, content="Two")
    assert node.sync()["sent"] == 1
    node.owner("proposals.update", id=first, content="Three")
    campus.sam("proposals.approve", id=list_hub_proposals(campus)[0]["id"], revision=2)
    campus.sam("pages.put", vault="platform", path="Clash.md", content="Theirs")
    clash = propose(node.owner, "Mine", "clash.md")
    assert node.sync()["sent"] == 0
    assert node.owner("proposals.get", id=first)["state"] == "approved"
    drafts = node.owner.listed("proposals.list", team="platform", state="draft")
    contents = [node.owner("proposals.get", id=draft["id"])["content"] for draft in drafts]
    assert sorted(contents) == ["Mine", "Three"]
    assert clash in [draft["id"] for draft in drafts]
    assert "letter case" in node.owner.listed("sync.log")[0]["detail"]
    assert node.sync()["sent"] == 0


def test_the_hub_takes_a_repeat_or_a_late_request_without_a_change_and_screens_anew(campus):
    token = campus.mia.new_token("node")
    other = campus.sam.new_token("node")
    fields = {"team": "platform", "id": "a" * 20, "path": PAGE, "summary": "Tip", "content": f"{TEXT}Tip\n"}
    fields |= dict.fromkeys(("why", "base", "addition", "agent"))
    first = token("hub.relay", **fields, revision=2)
    assert token("hub.relay", **fields | {"content": "Late"}, revision=1) == first
    other.refused("not_found", "hub.withdraw", team="platform", id=fields["id"])
    token.refused("screened", "hub.relay", **fields | {"content": "#private notes"}, revision=3)
    campus.rita.new_token("node").refused("forbidden", "hub.relay", **fields, revision=1)
    assert other("hub.relay", **fields, revision=1)["twin_id"] != first["twin_id"]
    token("hub.withdraw", team="platform", id=fields["id"])
    assert token("hub.relay", **fields, revision=3)["state"] == "withdrawn"


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {}, {"version": 2}), "Upgrade this node"),
        ((200, {}, {"version": 1, "teams": "other"}), "Upgrade the older"),
        ((404, {"Content-Type": "application/problem+json"}, {"code": "not_found", "detail": ""}), "Upgrade the hub"),
        ((401, {}, b"Sign in to the Wi-Fi"), "not as Quadrangle"),
    ],
)
def test_a_hub_of_another_version_is_named_and_nothing_is_lost(campus, node, reply, message):
    propose(node.owner, "Waits")
    node.wire.files["/api/v1/hub.state"] = reply
    assert message in node.owner.refused("unavailable", "sync.run")["detail"]
    assert message in node.owner("sync.status")["failure"]
    node.wire.files.clear()
    assert node.sync() == {"vaults": 1, "sent": 1}
    assert node.owner("sync.status")["failure"] is None


def test_a_slow_hub_is_given_up_on_and_what_it_took_late_is_not_sent_twice(server, campus, node, monkeypatch):
    propose(node.owner, "Slow")
    team_id = next(row["id"] for row in node.server.rows()["teams"])
    with monkeypatch.context() as patch, named_lock(server.settings.data, vault_lock_name(team_id)):
        patch.setattr("nodes.hub.TIMEOUT_SECONDS", 1)
        assert "timed out" in node.owner.refused("unavailable", "sync.run")["detail"]
    node.sync()
    assert [proposal["summary"] for proposal in list_hub_proposals(campus)] == ["Slow"]
