"""Mia's week, on a clock that starts on a Monday at nine."""

from tests.support.campus import MARKERS, PAGE
from tests.support.language_model import LanguageModel
from tests.support.rhythm import claiming, meeting, only_for, pass_time


def latest_brief(person, routine):
    """Return the text of the newest brief that the routine wrote for the person."""
    return next(brief["text"] for brief in person.listed("inbox.list") if brief["routine"] == routine)


def test_transcripts_go_in_and_briefs_a_trend_and_drafts_come_out_and_nothing_leaves_the_zone(start, snapshot):
    with LanguageModel(claiming()) as local, LanguageModel(claiming()) as spare, LanguageModel(claiming()) as cloud:
        models = {
            "local": local.endpoint(fallbacks=["spare"]),
            "spare": spare.endpoint(),
            "cloud": cloud.endpoint("cloud"),
        }
        server = start(models=models, default_model="local")
        campus = snapshot.campus.on(server)
        mia = campus.mia
        sam = campus.sam
        only_for(mia, server)
        # By now the model has read everyone's events for extraction. From here on only Mia's routines call it.
        local.requests.clear()
        mia("extraction.update", model="none")
        mia("sharing.set", team="platform", mode="auto")

        meeting(
            mia,
            "Stand-up",
            "Sam Okoro: How was the weekend? I'll be honest, mine was wet.",
            "Rita Vance: The VPN dropped twice in the library.",
            "Sam Okoro: We decided to page the network team when the VPN drops.",
            "Mia Lindqvist: I'll send Otto the gateway logs by Wednesday.",
        )
        meeting(mia, "Two", "Sam Okoro: We decided to take the VPN away from Rita.", "Mia Lindqvist: Oh.")
        mia("memory.record", events=[{"text": "#private We decided to replace the VPN vendor."}])
        pass_time(server, hours=9)
        debrief = latest_brief(mia, "meeting-debrief")
        assert "Promised: Mia Lindqvist: Send Otto the gateway logs (due Wednesday, 2030-03-13)" in debrief
        assert "“I'll send Otto the gateway logs by Wednesday.”" in debrief
        assert "page the network team" in debrief
        assert "Sam Okoro 5" in debrief
        assert "weekend" not in debrief

        pass_time(server, hours=13)
        [draft] = mia.listed("proposals.list", team="platform")
        assert draft["state"] == "draft"
        assert draft["path"] == PAGE
        assert "page the network team" in draft["diff"]
        morning = latest_brief(mia, "morning-brief")
        assert "## Due soon\n\n- Send Otto" in morning
        mia("proposals.submit", id=draft["id"], revision=1)
        sam("proposals.reject", id=draft["id"], reason="This belongs under Escalation.")

        pass_time(server, days=1, hours=3)
        mia(
            "memory.record",
            events=[{"text": "VPN trouble at the desk."}, {"text": "We decided to test the VPN hourly."}],
        )
        pass_time(server, hours=16)
        [second_draft] = mia.listed("proposals.list", team="platform", state="draft")
        content = mia("proposals.get", id=second_draft["id"])["content"]
        assert content.index("## Escalation") < content.index("test the VPN hourly") < content.index("## History")

        pass_time(server, days=1, hours=8)
        mia("memory.record", events=[{"text": "The VPN is down for the third time."}])
        local.reply = 503
        spare.reply = 503
        pass_time(server, hours=6)

    weekly = latest_brief(mia, "weekly-synthesis")
    assert weekly.startswith("# Weekly synthesis\n\n## Trouble with VPN: 3 reports this week\n\n- Monday 11 March")
    last_runs = {routine["name"]: routine["last"] for routine in mia.listed("routines.list")}
    assert last_runs["weekly-synthesis"]["outcome"] == "unavailable"
    assert "local: http_503, spare: http_503" in last_runs["weekly-synthesis"]["detail"]
    assert cloud.requests == []
    assert "VPN" not in spare.read
    assert "VPN" in local.read
    inbox = str(mia.listed("inbox.list"))
    for marker in MARKERS:
        assert marker not in inbox
        assert marker not in local.read
