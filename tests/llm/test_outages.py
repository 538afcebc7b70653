"""Endpoints that fail, hang, ask for a pause or are busy, and what `models.check` says of them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.utils import format_datetime

import pytest

from llm.errors import BadReply, ModelUnavailable, TooLong
from llm.gateway import Gateway
from tests.support.language_model import Response, completion, failure
from tests.support.model_clients import list_outcomes, send
from tests.support.process import eventually
from tests.support.rhythm import claiming
from tests.support.server import START

pytestmark = pytest.mark.slow

EMPTY = {"claims": []}
SHORT_TIMEOUT = 1


@pytest.fixture
def cluster():
    """Run these tests on SQLite only."""


@pytest.fixture
def release():
    """Yield the event that hung requests wait for."""
    event = threading.Event()
    yield event
    event.set()


def hang(release, only_on=""):
    """Return a reply that waits for an event, if the material contains `only_on`."""

    def reply(request):
        if only_on in request["messages"][1]["content"]:
            release.wait(60)
        return claiming()

    return reply


def list_materials(model):
    return [request["messages"][1]["content"] for request in model.requests]


def check(person):
    return person("models.check", name="local")["items"][0]["outcome"]


def read_retry_time(client, **options):
    """Send a prompt that must find the model unavailable, and return the time at which to try again."""
    with pytest.raises(ModelUnavailable) as raised:
        send(client, **options)
    return raised.value.retry_at


@pytest.mark.parametrize("header", ["7200", "7200.0", format_datetime(START + timedelta(hours=2), usegmt=True)])
def test_a_long_retry_after_keeps_every_request_away_until_then(connect, model, header):
    model.reply = failure(429, header)
    mia, client = connect()
    assert read_retry_time(client) == START + timedelta(hours=2)
    model.reply = claiming()
    mia.server.clock.now += timedelta(seconds=7199)
    assert read_retry_time(client) == START + timedelta(hours=2)
    assert check(mia) == "http_429"
    assert len(model.requests) == 1
    mia.server.clock.now += timedelta(seconds=1)
    assert send(client) == EMPTY


@pytest.mark.parametrize(("header", "wait"), [("2", 2), ("soon", 1), ("-5", 1), ("Mon, 01 Jan 2001 00:00:00 GMT", 0)])
def test_a_short_or_unreadable_retry_after_is_waited_out(connect, model, monkeypatch, header, wait):
    replies = iter([failure(503, header), claiming()])
    model.reply = lambda _: next(replies)
    _, client = connect()
    waits = []
    monkeypatch.setattr("llm.endpoint.sleep", waits.append)
    assert send(client) == EMPTY
    assert waits == [wait]


def test_an_absurd_retry_after_is_read_as_a_year(connect, model):
    model.reply = failure(429, "9" * 400)
    assert read_retry_time(connect()[1]) == START + timedelta(days=366)


def test_a_hung_model_costs_one_call_its_timeout_and_then_gets_one_probe(connect, model, spare, release):
    model.reply = hang(release)
    mia, client = connect(timeout=SHORT_TIMEOUT, fallbacks=["spare"])
    for material in ("first", "second"):
        assert send(client, material) == EMPTY
    assert list_materials(model) == ["first"]
    assert list_materials(spare)[1:] == ["first", "second"]

    mia.server.clock.now += timedelta(seconds=30)
    with ThreadPoolExecutor() as threads:
        probe = threads.submit(send, client, "probe")
        eventually(lambda: len(model.requests) == 2)
        assert send(client, "during the probe") == EMPTY
    assert probe.result() == EMPTY
    assert list_materials(model) == ["first", "probe"]

    release.set()
    mia.server.clock.now += timedelta(seconds=60)
    for material in ("recovered", "still well"):
        send(client, material)
    assert list_materials(model)[2:] == ["recovered", "still well"]


def test_a_body_that_trickles_for_ever_times_out(connect, model, release):
    def trickle():
        while not release.wait(0.05):
            yield b" "

    model.reply = Response(trickle())
    mia, client = connect(timeout=SHORT_TIMEOUT)
    read_retry_time(client)
    assert list_outcomes(mia) == ["timeout"]


def test_three_failed_calls_open_the_breaker_and_each_failed_probe_doubles_the_pause(connect, model):
    model.reply = 401
    mia, client = connect()
    for _ in range(5):
        retry_at = read_retry_time(client)
    assert len(model.requests) == 3
    pauses = []
    for _ in range(7):
        pauses.append((retry_at - mia.server.clock.now).total_seconds())
        mia.server.clock.now = retry_at
        retry_at = read_retry_time(client)
    assert pauses == [30, 60, 120, 240, 480, 600, 600]


def test_bad_replies_do_not_open_the_breaker(connect, model):
    model.reply = "No."
    _, client = connect()
    for _ in range(4):
        with pytest.raises(BadReply):
            send(client)
    model.reply = claiming()
    assert send(client) == EMPTY


def test_background_work_that_is_too_slow_for_a_working_model_is_too_long(connect, model, release):
    model.reply = hang(release, only_on="long meeting")
    _, client = connect(timeout=SHORT_TIMEOUT)
    with pytest.raises(TooLong, match="local: reply_too_slow"):
        send(client, "A long meeting", background=True)
    assert send(client) == EMPTY
    model.reply = hang(release)
    assert read_retry_time(client, background=True) == START + timedelta(seconds=30)


@pytest.mark.parametrize("status", [400, 500])
def test_an_error_that_only_one_prompt_causes_is_a_bad_reply_and_not_an_outage(connect, model, status):
    model.reply = lambda request: status if "kestrel" in str(request) else claiming()
    _, client = connect()
    for _ in range(4):
        with pytest.raises(BadReply, match="local: refused"):
            send(client, "kestrel")
    model.reply = status
    read_retry_time(client)


def test_an_overlong_prompt_goes_to_a_fallback_only_if_someone_waits(connect, model, spare):
    model.reply = failure(400, code="context_length_exceeded")
    _, client = connect(fallbacks=["spare"])
    with pytest.raises(TooLong):
        send(client, background=True)
    assert spare.requests == []
    assert send(client) == EMPTY


def test_a_fallback_that_fails_its_check_is_not_blamed_on_the_prompt(connect, model, spare):
    model.reply = failure(429, "3600")
    spare.reply = completion(None, "length")
    assert read_retry_time(connect(fallbacks=["spare"])[1]) == START + timedelta(seconds=30)
    assert "kestrel" not in spare.read


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (claiming(("The library opened.", 1)), "ok"),
        ("Yes.", "malformed"),
        ('{"answer": "yes"}', "malformed"),
        (completion(None, "length"), "reply_cut"),
        (lambda request: 400 if "$defs" in str(request.get("response_format")) else "Yes.", "http_400"),
    ],
    ids=range(5),
)
def test_the_check_passes_only_with_structured_output(connect, model, reply, outcome):
    model.reply = reply
    assert check(connect()[0]) == outcome


def test_a_passed_check_is_reused_until_a_real_call_fails(connect, model):
    mia, client = connect()
    assert check(mia) == "ok"
    model.reply = 401
    assert check(mia) == "ok"
    read_retry_time(client)
    assert check(mia) == "http_401"
    model.reply = claiming()
    mia.server.clock.now += timedelta(seconds=60)
    assert check(mia) == "ok"


def test_background_work_leaves_a_slot_for_someone_who_waits(connect, model, release):
    model.reply = hang(release, only_on="background")
    _, client = connect(concurrency=3)
    with ThreadPoolExecutor(4) as threads:
        calls = [threads.submit(send, client, "background", background=True) for _ in range(4)]
        eventually(lambda: len(model.requests) >= 2)
        send(client, "question")
        materials = list_materials(model)
        release.set()
    assert materials == ["background", "background", "question"]
    assert [call.result() for call in calls] == [EMPTY] * 4


def test_with_one_slot_a_question_goes_before_waiting_background_work(connect, model, release):
    model.reply = hang(release)
    _, client = connect(concurrency=1)
    [endpoint] = client.call.runtime.get_component(Gateway).list_endpoints("local")
    with ThreadPoolExecutor(5) as threads:
        for _ in range(4):
            threads.submit(send, client, "background", background=True)
        eventually(lambda: model.requests)
        threads.submit(send, client, "question")
        eventually(lambda: endpoint.slots.interactive_waiting)
        in_flight = len(model.requests)
        release.set()
    assert in_flight == 1
    assert list_materials(model) == ["background", "question", "background", "background", "background"]


def test_a_call_that_gets_no_slot_within_the_timeout_is_told_that_the_model_is_busy(connect, model):
    _, client = connect(concurrency=1, timeout=SHORT_TIMEOUT)
    [endpoint] = client.call.runtime.get_component(Gateway).list_endpoints("local")
    with endpoint.slots.hold(background=True), pytest.raises(ModelUnavailable, match="local: busy"):
        send(client)
    assert send(client) == EMPTY
