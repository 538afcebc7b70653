"""What is sent to an endpoint, and how its replies are read. The replies imitate those of real servers."""

import itertools
import json
import logging
import subprocess
import sys

import pytest

from extraction.results import Findings
from llm.errors import BadReply, ModelUnavailable, TooLong
from tests.support.language_model import LanguageModel, Response, completion, failure
from tests.support.model_clients import list_outcomes, resolve_model, send
from tests.support.rhythm import claiming
from tests.support.source import ROOT

pytestmark = pytest.mark.slow

EMPTY = {"claims": []}
PROSE = "We agreed to move the gateway to the north hall before the term starts. "


@pytest.fixture
def cluster():
    """Run these tests on SQLite only."""


def walk(schema):
    """Yield a schema and every schema inside it."""
    yield schema
    children = [*schema.get("$defs", {}).values(), *schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    if "items" in schema:
        children.append(schema["items"])
    for child in children:
        yield from walk(child)


def test_a_schema_is_sent_by_the_rules_of_strict_mode(connect, model):
    _, client = connect()
    client.complete("test", "Find things.", "Nothing happened.", Findings)
    sent = model.requests[0]["response_format"]["json_schema"]
    assert sent["strict"] is True
    for schema in walk(sent["schema"]):
        assert not {"default", "minLength", "maxLength", "allOf", "oneOf"} & set(schema)
        if "$ref" in schema:
            assert len(schema) == 1
        if schema.get("type") == "object":
            assert schema["required"] == list(schema["properties"])
            assert schema["additionalProperties"] is False
    commitment = sent["schema"]["$defs"]["FoundCommitment"]["properties"]
    assert commitment["due"]["anyOf"] == [{"type": "string", "format": "date"}, {"type": "null"}]
    assert commitment["text"]["description"].endswith("At most 600 characters.")


def test_a_bound_that_llama_cpp_cannot_compile_is_left_out_and_a_property_may_have_a_keywords_name(connect, model):
    _, client = connect()
    few = {"type": "array", "items": {"type": "integer"}, "maxItems": 8}
    properties = {"default": few, "title": few | {"maxItems": 5000}}
    client.complete_json("test", "Count.", "One.", {"type": "object", "properties": properties})
    sent = model.requests[0]["response_format"]["json_schema"]["schema"]["properties"]
    assert sent["default"] == few
    assert "maxItems" not in sent["title"]


def test_complete_validates_a_reply_and_complete_json_only_parses_it(connect, model):
    _, client = connect()
    model.reply = '{"decisions": [{"text": 7}]}'
    schema = Findings.model_json_schema()
    assert client.complete_json("test", "Find.", "Text.", schema) == {"decisions": [{"text": 7}]}
    with pytest.raises(BadReply, match="local: malformed"):
        client.complete("test", "Find.", "Text.", Findings)


@pytest.mark.parametrize(
    ("settings", "output_tokens"),
    [({}, 4096), ({"context_tokens": 4096}, 1024), ({"context_tokens": 200_000}, 8192), ({"output_tokens": 900}, 900)],
)
def test_the_output_limit_is_the_setting_or_a_share_of_the_context(connect, model, settings, output_tokens):
    send(connect(**settings)[1])
    assert model.requests[0]["max_tokens"] == output_tokens


def test_a_model_that_refuses_max_tokens_is_sent_max_completion_tokens_from_then_on(connect, model):
    refusal = failure(400, message="Use 'max_completion_tokens' instead.", code="unsupported_parameter")
    model.reply = lambda request: refusal if "max_tokens" in request else claiming()
    mia, client = connect()
    assert send(client) == EMPTY
    assert send(client) == EMPTY
    assert list_outcomes(mia) == ["max_tokens_refused", "ok", "ok"]
    assert model.requests[-1]["max_completion_tokens"] == 4096


@pytest.mark.parametrize(
    "reply",
    [
        completion('{"claims": ["a </think> b"]}', reasoning_content='{"claims": ["a draft"]}'),
        completion('<think>{"claims": ["a draft"]}</think>\n```json\n{"claims": ["a </think> b"]}\n```'),
        completion(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "{"}]},
                {"type": "reasoning", "text": '{"claims": ["a draft"]}'},
                {"type": "text", "text": '{"claims": '},
                {"type": "text", "text": '["a </think> b"]}'},
            ]
        ),
    ],
)
def test_a_reasoning_models_answer_is_read_without_its_thinking(connect, model, reply):
    model.reply = reply
    assert send(connect()[1]) == {"claims": ["a </think> b"]}


@pytest.mark.parametrize("content", [None, '<think>Perhaps {"claims": []}', '{"claims": ["We agr'])
def test_a_reply_that_reaches_the_output_limit_is_too_long_and_is_not_asked_for_again(connect, model, content):
    model.reply = completion(content, "length")
    mia, client = connect()
    with pytest.raises(TooLong, match="output_tokens"):
        send(client)
    assert list_outcomes(mia) == ["reply_cut"]


@pytest.mark.parametrize("content", ["No.", "[1]", None, '{"claims": "\\ud800"}', '{"a":' * 5000 + "}"], ids=range(5))
def test_a_reply_without_a_json_object_is_asked_for_once_more(connect, model, content):
    mia, client = connect()
    replies = iter([content, claiming(), content, content])
    model.reply = lambda _: next(replies)
    assert send(client) == EMPTY
    with pytest.raises(BadReply):
        send(client)
    assert list_outcomes(mia) == ["malformed", "malformed", "malformed", "ok"]


@pytest.mark.parametrize("reply", [completion(None, refusal="I cannot."), completion("{}", "content_filter")])
def test_a_refusal_is_a_bad_reply(connect, model, reply):
    model.reply = reply
    with pytest.raises(BadReply, match="local: refused"):
        send(connect()[1])


def test_a_web_page_in_place_of_a_completion_is_an_outage(connect, model):
    model.reply = Response([b"<html>Sign in</html>"])
    with pytest.raises(ModelUnavailable, match="local: not_a_completion"):
        send(connect()[1])


@pytest.mark.parametrize("status", [200, 401])
def test_an_endless_body_is_not_read_to_its_end(connect, model, status, caplog):
    model.reply = Response(itertools.repeat(b" " * 2**16), status)
    with pytest.raises(BadReply):
        send(connect()[1])
    assert "bytes>1048576" in caplog.text


@pytest.mark.parametrize(
    "reply",
    [
        failure(400, code="context_length_exceeded"),
        failure(400, type="exceed_context_size_error"),
        failure(400, message="'max_completion_tokens' is too large. This model's maximum context length is 4096."),
        Response({"object": "error", "message": "The prompt is longer than the maximum model length."}, 400),
        failure(429, message="Request too large for this model on tokens per min."),
        Response([b"<html></html>"], 413),
    ],
)
def test_a_prompt_that_the_endpoint_finds_overlong_is_too_long(connect, model, reply):
    model.reply = reply
    mia, client = connect()
    with pytest.raises(TooLong, match="context_tokens"):
        send(client)
    assert list_outcomes(mia) == ["prompt_too_long"]


def test_a_prompt_that_cannot_fit_is_not_sent(connect, model):
    _, client = connect(context_tokens=2048)
    with pytest.raises(TooLong):
        send(client, PROSE * 200)
    assert model.requests == []
    assert send(client, (PROSE * 200)[: client.max_prompt_chars]) == EMPTY


@pytest.mark.parametrize(
    ("material", "whole_tokens"),
    [(PROSE * 280, 4200), ("我们决定下周迁移数据库，由王老师通知用户。" * 320, 4200)],
    ids=["English", "Chinese"],
)
def test_a_prompt_that_ollama_cut_to_half_its_context_is_too_long(connect, model, material, whole_tokens):
    _, client = connect()
    model.reply = completion(claiming(), tokens=(2050, 7))
    with pytest.raises(TooLong, match="local: prompt_cut"):
        send(client, material)
    model.reply = completion(claiming(), tokens=(whole_tokens, 7))
    assert send(client, material) == EMPTY


def test_a_prompt_that_fills_the_whole_context_was_cut(connect, model):
    model.reply = completion(claiming(), tokens=(4095, 7))
    with pytest.raises(TooLong, match="local: prompt_cut"):
        send(connect(context_tokens=4096)[1], PROSE * 200)


def test_a_proxys_rough_count_of_a_dense_prompt_is_not_taken_for_a_cut(connect, model):
    material = json.dumps([{"id": "a1b2c3d4e5f6", "text": "Yes."}] * 300)
    model.reply = completion(claiming(), tokens=(len(material) // 4, 7))
    assert send(connect()[1], material) == EMPTY


def test_the_size_of_a_prompt_suits_the_smallest_fallback_and_only_the_servers_zone_reads_private_items(
    start, snapshot, model
):
    models = {
        "large": model.endpoint(context_tokens=128_000),
        "backed": model.endpoint(context_tokens=128_000, fallbacks=["small"]),
        "small": model.endpoint(context_tokens=4096),
        "hosted": model.endpoint("cloud"),
    }
    mia = snapshot.campus.on(start(models=models)).mia
    clients = {name: resolve_model(mia, name) for name in models}
    assert clients["backed"].max_prompt_chars == clients["small"].max_prompt_chars
    assert clients["small"].max_prompt_chars < 3 * 3072 < clients["large"].max_prompt_chars
    assert clients["large"].may_read_private
    assert not clients["hosted"].may_read_private


def test_a_failure_is_logged_with_its_status_type_and_code_and_without_content(connect, model, caplog):
    caplog.set_level(logging.DEBUG, "quadrangle")
    model.reply = failure(401, type="auth_error", code="invalid_api_key", param="The kestrel", message="kestrel")
    with pytest.raises(ModelUnavailable) as raised:
        send(connect()[1], "The kestrel gateway restarted.")
    assert "The model local failed: http_401 status=401 type=auth_error code=invalid_api_key\n" in caplog.text
    assert "kestrel" not in f"{caplog.text} {raised.value.detail}"


@pytest.mark.parametrize(("api_key", "authorization"), [(None, None), ("own-key", "Bearer own-key")])
def test_the_environment_adds_nothing_to_a_request_and_sends_it_nowhere_else(
    connect, model, monkeypatch, api_key, authorization
):
    with LanguageModel(claiming()) as elsewhere:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: Bearer ambient")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{elsewhere.url}/v1")
        _, client = connect(api_key=api_key)
        monkeypatch.setenv("http_proxy", elsewhere.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("NO_PROXY", "")
        send(client)
    assert elsewhere.requests == []
    [headers] = model.request_headers
    assert "ambient" not in str(headers)
    assert headers["Authorization"] == authorization


def test_a_redirect_is_not_followed(connect, model):
    with LanguageModel(claiming()) as elsewhere:
        model.reply = Response({}, 307, {"Location": f"{elsewhere.url}/v1/chat/completions"})
        with pytest.raises(ModelUnavailable, match="local: http_307"):
            send(connect()[1])
    assert elsewhere.requests == []


def test_the_client_library_is_not_loaded_at_start_and_openai_log_does_not_turn_on_its_log(monkeypatch):
    program = """
import logging, sys
from core.settings import Settings
from llm.gateway import Gateway
Gateway(Settings(), None)
assert "openai" not in sys.modules
import openai
assert not logging.getLogger("openai").isEnabledFor(logging.INFO)
assert not logging.getLogger().handlers
"""
    monkeypatch.setenv("OPENAI_LOG", "debug")
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
