import json
import socket

import pytest
from typer.testing import CliRunner

from service import commands
from tests.support.campus import PAGE, TEXT
from tests.support.language_model import LanguageModel
from tests.support.rhythm import claiming, revising, run


@pytest.fixture
def cluster():
    """Run these tests on SQLite only, since test_week.py calls models on both databases."""


def test_an_answer_keeps_only_claims_that_rest_on_a_source_and_quotes_without_a_model(start, snapshot, model):
    mia = snapshot.campus.on(start(models={"local": model.endpoint()})).mia
    claims = claiming(("Call the desk.", 1), ("Made up.", 99), ("Reboot the moon.", 1))
    model.reply = f"<think>{{hm}}</think>```json\n{claims}\n```"
    answer = mia("ask", question="VPN escalation", model="local")
    assert answer["text"] == "Call the desk. [1]"
    assert [citation["path"] for citation in answer["citations"]] == [PAGE]
    [usage] = mia.listed("models.usage")
    assert usage["purpose"] == "ask"
    assert usage["prompt_tokens"] == 30
    assert usage["completion_tokens"] == 7

    quoted = mia("ask", question="VPN escalation")
    assert quoted["model"] is None
    assert f"platform/{PAGE}) [1]" in quoted["text"]
    assert len(model.requests) == 1


def test_a_cloud_model_gets_nothing_private_and_no_vault_outside_its_zone(start, snapshot, model):
    campus = snapshot.campus.on(start(models={"cloud": model.endpoint("cloud")}, default_model="cloud"))
    mia = campus.mia
    campus.sam("zones.set", vault="platform", zones=["on-prem"])
    mia("memory.record", events=[{"text": "We decided on an open VPN"}, {"text": "A closed VPN", "private": True}])
    assert "closed" in run(mia, "evening-wrap")
    mia("ask", question="VPN")
    assert "open VPN" in run(mia, "draft-proposals")
    assert "open" in model.read
    assert "closed" not in model.read
    assert "Restart" not in model.read
    assert len(model.requests) == 2

    mia("routines.update", name="weekly-synthesis", model="cloud")
    mia("zones.set", vault="me", zones=["on-prem"])
    mia.refused("residency", "routines.run", name="weekly-synthesis")
    mia.refused("residency", "ask", question="VPN", model="cloud")
    assert mia("ask", question="VPN")["model"] is None
    assert len(model.requests) == 2


def test_a_draft_is_worded_with_the_reviews_of_its_team_and_is_plain_when_the_model_is_down(start, snapshot, model):
    campus = snapshot.campus.on(start(models={"local": model.endpoint()}, default_model="local"))
    mia = campus.mia
    proposal = mia("proposals.create", team="platform", path=PAGE, append="More", summary="More")
    campus.sam("proposals.approve", id=proposal["id"], revision=1, content=f"{TEXT}Tersely\n")
    assert "Tersely" not in run(mia, "retrospective")
    model.reply = revising("Restart the VPN every night.")
    mia("memory.record", events=[{"text": "We decided to restart the VPN nightly."}])
    run(mia, "draft-proposals")
    assert "wrote “Tersely” for “More”" in model.requests[0]["messages"][1]["content"]

    model.reply = 500
    mia("memory.record", events=[{"text": "We decided to test the VPN hourly."}])
    mia.refused("unavailable", "routines.run", name="draft-proposals")
    drafts = mia.listed("proposals.list", team="platform", state="draft")
    assert len(drafts) == 2
    assert "+Restart the VPN every night." in str(drafts)
    assert ":** We decided to test the VPN hourly." in str(drafts)


def test_unchanged_inputs_make_no_second_call(start, snapshot, model):
    mia = snapshot.campus.on(start(models={"local": model.endpoint()}, default_model="local")).mia
    model.reply = claiming(("The lease was fixed.", 1, "Fixed the lease"))
    mia("memory.record", events=[{"text": "Fixed the lease"}])
    for _ in range(2):
        assert "by a model\n\n- The lease was fixed." in run(mia, "evening-wrap")
    assert len(model.requests) == 1
    mia("memory.record", events=[{"text": "More"}])
    run(mia, "evening-wrap")
    assert len(model.requests) == 2


def test_each_failure_is_retried_and_recorded_and_a_fallback_must_first_complete_a_prompt(start, snapshot, model):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        LanguageModel("Not JSON") as garbled,
        LanguageModel(307) as moved,
    ):
        routes = {
            "garbled": garbled.endpoint(fallbacks=["silent", "moved", "good"]),
            "silent": model.endpoint(url=f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05),
            "moved": moved.endpoint(),
            "good": model.endpoint(),
        }
        mia = snapshot.campus.on(start(models=routes, default_model="garbled")).mia
        model.reply = claiming(("Call the desk.", 1))
        assert mia("ask", question="VPN escalation")["text"] == "Call the desk. [1]"
        calls = [(usage["model"], usage["purpose"], usage["outcome"]) for usage in mia.listed("models.usage")]
        assert sorted(calls) == [
            ("garbled", "ask", "malformed"),
            ("garbled", "ask", "malformed"),
            ("good", "ask", "ok"),
            ("good", "check", "ok"),
            ("moved", "check", "http_307"),
            ("silent", "check", "timeout"),
        ]
        assert "desk" not in moved.read
        dead_routes = "- garbled: malformed\n- silent: timeout\n- moved: http_307"
        assert f"## Dead model routes\n\n{dead_routes}" in run(mia, "self-check")


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({"a": {"fallbacks": ["b"]}, "b": {"zone": "cloud"}}, "fallback b must be another model in the zone on-prem"),
        ({"a": {"url": "gpu1"}}, "QUADRANGLE_MODELS.a.url"),
        ({"a": {"context_tokens": 100}}, "QUADRANGLE_MODELS.a.context_tokens"),
        ({"a": {"context_tokens": 4096, "output_tokens": 4000}}, "1024 less than context_tokens"),
        ({"a": {"concurrency": 0}}, "QUADRANGLE_MODELS.a.concurrency"),
        ({"a": {"api_key": "marrowfat\n"}}, "without a line break"),
        ({"b": {}}, "QUADRANGLE_DEFAULT_MODEL"),
        (None, "takes JSON"),
    ],
)
def test_a_wrong_route_stops_the_server_and_is_named_without_its_key(model, tmp_path, routes, cause):
    api_key = "marrowfat"
    if routes is None:
        models_json = "{" + api_key
    else:
        endpoints = {name: model.endpoint(api_key=api_key) | overrides for name, overrides in routes.items()}
        models_json = json.dumps(endpoints)
    variables = {"QUADRANGLE_MODELS": models_json, "QUADRANGLE_DEFAULT_MODEL": "a"}
    result = CliRunner().invoke(commands.app, ["recover", "a@example.edu", "--data", str(tmp_path)], env=variables)
    assert result.exit_code == 1, result.output
    assert cause in result.output
    assert "default factory" not in result.output
    assert api_key not in result.output
