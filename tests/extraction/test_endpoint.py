"""The operator's model does the same jobs under the same checks, within zones, context sizes and outages."""

import json
import threading
from datetime import timedelta
from functools import partial

import pytest

from llm.gateway import ModelClient
from llm.prompts import load_prompt
from service import worker
from tests.support.extraction import BUDGET_MEETING, cite, extract, list_extraction_jobs, meet, note, texts
from tests.support.language_model import LanguageModel, completion, failure


def read_input(request):
    """Return the job's input that a request to the model holds."""
    return json.loads(request["messages"][-1]["content"])


def find_the_contract(request):
    """Answer a job with one true and one invented decision, if its events are about the contract."""
    events = read_input(request)["events"]
    decisions = []
    if "tansy" in str(events):
        for text in ("The tansy contract ends.", "The budget is 400,000."):
            decisions.append({"text": text, "evidence": cite(events, "we are not renewing it")})
    return completion(json.dumps({"decisions": decisions}), tokens=None)


@pytest.fixture
def model():
    with LanguageModel(find_the_contract) as model:
        yield model


@pytest.fixture
def serve(start, snapshot, model):
    """Start a server whose default model is the mock, with these endpoint settings, and return it with Mia."""

    def start_server(**endpoint):
        server = start(models={"local": model.endpoint(**endpoint)}, default_model="local")
        campus = snapshot.campus.on(server)
        for other in (campus.otto, campus.stranger):
            other("extraction.update", model="none")
        return server, campus.mia

    return start_server


def test_the_model_reads_a_meeting_unasked_and_only_what_holds_is_stored(serve, model):
    server, mia = serve()
    meet(mia, "budget", *BUDGET_MEETING)
    assert mia("extraction.status")["pending"] == 3
    extract(server)

    [decision] = mia.listed("decisions.list")
    assert decision["text"] == "The tansy contract ends."
    assert decision["extractor"] == "model:local"
    assert mia("extraction.status")["pending"] == 0
    [request] = model.requests
    assert request["messages"][0] == {"role": "system", "content": load_prompt("extract")}


@pytest.mark.parametrize(("zone", "reads_private"), [("on-prem", True), ("cloud", False)])
def test_private_events_go_only_to_a_model_in_the_servers_own_zone(serve, model, zone, reads_private):
    server, mia = serve(zone=zone)
    note(mia, "Sorrel fever again.", private=True)
    note(mia, "Ferns need water.")
    extract(server)
    assert "Ferns" in model.read
    assert ("Sorrel" in model.read) == reads_private
    assert mia("extraction.status")["pending"] == 0


@pytest.mark.parametrize(
    ("operation", "fields"),
    [("zones.set", {"vault": "me", "zones": ["on-prem"]}), ("extraction.update", {"model": "none"})],
)
def test_nothing_is_sent_for_a_person_who_has_ruled_the_model_out(serve, model, operation, fields):
    server, mia = serve(zone="cloud")
    mia(operation, **fields)
    note(mia, "Ferns need water.")
    extract(server)
    assert model.requests == []
    assert mia("extraction.status")["pending"] == 0


def test_an_hour_of_speech_takes_at_most_four_calls_at_a_context_of_32000_tokens(serve, model):
    server, mia = serve(context_tokens=32_000)
    turns = [
        f"Speaker {number % 4}: So point {number} is about how we heat the old greenhouse." for number in range(1000)
    ]
    meet(mia, "hour", *turns)
    extract(server)
    assert len(model.requests) <= 4
    assert sum(len(read_input(request)["events"]) for request in model.requests) == 1000


def test_a_window_that_is_too_long_for_the_model_is_split(serve, model):
    def refuse_long_prompts(request):
        if len(read_input(request)["events"]) > 40:
            return failure(400, code="context_length_exceeded")
        return find_the_contract(request)

    model.reply = refuse_long_prompts
    server, mia = serve()
    meet(mia, "long", *(100 * ["Ben Ruiz: The weather has been mild for the time of year."]), *BUDGET_MEETING)
    extract(server)
    assert texts(mia, "decisions.list") == ["The tansy contract ends."]
    assert mia("extraction.status")["waiting"] == 0


def test_an_outage_is_reported_and_the_work_goes_on_when_the_endpoint_said(serve, model):
    model.reply = failure(429, retry_after="3600")
    server, mia = serve()
    meet(mia, "budget", *BUDGET_MEETING)
    extract(server)
    status = mia("extraction.status")
    assert status["pending"] == 3
    assert "429" in status["failure"]

    model.reply = find_the_contract
    server.clock.now += timedelta(minutes=59)
    assert list_extraction_jobs(server) == []
    server.clock.now += timedelta(minutes=2)
    extract(server)
    assert texts(mia, "decisions.list") == ["The tansy contract ends."]
    assert mia("extraction.status")["failure"] is None


def test_a_window_that_the_model_cannot_do_is_left_to_the_persons_agent(serve, model):
    model.reply = lambda _: completion("I would rather not.", tokens=None)
    server, mia = serve()
    note(mia, "We decided to paint the shed green.")
    extract(server)
    status = mia("extraction.status")
    assert status["pending"] == 0
    assert status["failed"] == 1
    assert len(mia.listed("decisions.list")) == 1
    assert mia.agent()("model_jobs.claim")["id"]


def test_a_conversation_with_an_agent_is_read_once_it_has_paused(serve, model):
    server, mia = serve()
    note(mia, "Move the ferns indoors.", type="prompt", session="chat")
    extract(server)
    assert model.requests == []
    server.clock.now += timedelta(minutes=6)
    extract(server)
    assert "ferns" in model.read


def test_an_endpoint_that_allows_it_reads_several_meetings_at_once(serve, model):
    both_arrived = threading.Barrier(2, timeout=30)

    def wait_for_the_other(request):
        both_arrived.wait()
        return find_the_contract(request)

    model.reply = wait_for_the_other
    server, mia = serve(concurrency=4)
    meet(mia, "budget", *BUDGET_MEETING)
    meet(mia, "other", "Ben Ruiz: The weather has been mild.")
    extract(server)
    assert len(model.requests) == 2


def test_an_agents_backlog_leaves_out_what_the_operators_model_will_read(serve):
    _, mia = serve()
    meet(mia, "budget", *BUDGET_MEETING)
    assert mia.agent()("model_jobs.count")["events"] == 0
    mia("extraction.update", model="none")
    assert mia.agent()("model_jobs.count")["events"] == 3


def test_an_agents_backlog_has_the_private_events_that_only_it_may_read(serve):
    _, mia = serve(zone="cloud")
    meet(mia, "budget", *BUDGET_MEETING, private=True)
    assert mia.agent(private=True)("model_jobs.count")["events"] == 3
    assert mia.agent()("model_jobs.count")["events"] == 0


def test_a_job_that_the_server_died_in_is_done_again_without_waiting_for_its_lease(serve, monkeypatch):
    server, mia = serve()
    meet(mia, "budget", *BUDGET_MEETING)
    with monkeypatch.context() as patch:
        patch.setattr(ModelClient, "complete_json", lambda *_, **__: 1 / 0)
        assert not worker.run_job(server.dispatcher, list_extraction_jobs(server)[0])
    assert len(server.rows()["model_jobs"]) == 1
    extract(server)
    assert texts(mia, "decisions.list") == ["The tansy contract ends."]


def test_a_thousand_running_conversations_do_not_stop_the_model(serve):
    server, mia = serve()
    mia("memory.record", events=[{"text": "Go on.", "type": "prompt", "session": f"s{n}"} for n in range(1000)])
    meet(mia, "budget", *BUDGET_MEETING)
    extract(server)
    assert texts(mia, "decisions.list") == ["The tansy contract ends."]


def interrupt_reading(server, model, interrupt):
    """Run the worker's jobs once, and call `interrupt` while the model has its first request."""

    def reply(request):
        interrupt()
        return find_the_contract(request)

    model.reply = reply
    for job in list_extraction_jobs(server):
        worker.run_job(server.dispatcher, job)
    model.reply = find_the_contract


@pytest.mark.parametrize("absence", ["deactivated", "moving"])
def test_a_reading_is_not_stored_for_someone_who_left_meanwhile_and_resumes_on_their_return(
    serve, model, snapshot, absence
):
    server, mia = serve()
    admin = snapshot.campus.on(server).admin
    meet(mia, "budget", *BUDGET_MEETING)
    if absence == "deactivated":
        leave = partial(admin, "people.deactivate", email=mia.email)
        come_back = partial(admin, "people.reactivate", email=mia.email)
    else:
        leave = partial(mia, "hosting.set", hosted=False)
        come_back = partial(mia, "hosting.set", hosted=True)
    interrupt_reading(server, model, leave)
    assert server.rows()["decisions"] == []
    assert list_extraction_jobs(server) == []
    come_back()
    extract(server)
    assert [row["text"] for row in server.rows()["decisions"]] == ["The tansy contract ends."]


def test_an_erasure_during_a_reading_leaves_nothing_of_it(serve, model):
    server, mia = serve()
    meet(mia, "budget", *BUDGET_MEETING)
    interrupt_reading(server, model, partial(mia, "me.erase", email=mia.email))
    assert "tansy" in model.read
    assert "tansy" not in str(server.rows())
    assert server.rows()["model_jobs"] == []
