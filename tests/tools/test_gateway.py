import json

import openai
import pytest

from reins.core.http import Abort
from tests.servers import HANG_UP, Answer, ModelServer, call, say
from tools.llm import gateway
from tools.llm.messages import Assistant, ModelError, Prompt, ToolCall, ToolOffer, ToolResult, Usage, User
from tools.llm.spec import ModelSpec, Rule

KEY = "key-0123456789abcdef"
HELLO = Prompt("", [User("Hi")])
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}


def ask(server, prompt=HELLO, *, abort=None, on_text=None, **fields):
    spec = ModelSpec(**{"base_url": server.url, "model": "qwen3"} | fields)
    return gateway.complete(spec, prompt, api_key=KEY, allow=[server.host], abort=abort, on_text=on_text)


def failure(turn, **options):
    with ModelServer(turn) as server, pytest.raises(ModelError) as caught:
        ask(server, **options)
    assert len(server.requests) == 1
    return caught.value


@pytest.mark.parametrize("stream", [True, False])
def test_requests_and_replies_match_the_official_sdk(stream):
    history = [User("订单?"), Assistant(calls=[ToolCall("c", "find", '{"id": "1"}')]), ToolResult("c", "find", "ok")]
    prompt = Prompt("Be brief.", history, [ToolOffer("find", "Finds.", SCHEMA)], SCHEMA)
    earlier = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"id": "1"}'}}
    request = {
        "model": "qwen3",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "订单?"},
            {"role": "assistant", "content": None, "tool_calls": [earlier]},
            {"role": "tool", "tool_call_id": "c", "content": "ok"},
        ],
        "tools": [{"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": SCHEMA}}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "output", "schema": SCHEMA}},
        "max_tokens": 1024,
        "temperature": 0,
    }
    with ModelServer(call(("find", {"id": "2"}), ("find", {}), text="One moment.")) as server:
        reply = ask(server, prompt, stream=stream, temperature=0)
        client = openai.OpenAI(base_url=server.url, api_key=KEY, http_client=openai.DefaultHttpxClient(trust_env=False))
        if stream:
            with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                official = events.get_final_completion()
        else:
            official = client.chat.completions.create(**request)
    ours, theirs = server.requests
    assert (ours.target, ours.json) == (theirs.target, theirs.json)
    for header in ("Authorization", "Content-Type", "Accept"):
        assert ours.headers[header] == theirs.headers[header]
    message = official.choices[0].message
    assert reply.message.text == message.content == "One moment."
    assert [made.arguments for made in reply.message.calls] == [made.function.arguments for made in message.tool_calls]
    assert reply.usage == Usage(official.usage.prompt_tokens, official.usage.completion_tokens)


@pytest.mark.parametrize(
    ("model", "field"),
    [
        ("gpt-5-mini", "max_completion_tokens"),
        ("o3", "max_completion_tokens"),
        ("gpt-oss:20b", "max_tokens"),
        ("olmo2", "max_tokens"),
    ],
)
def test_the_output_limit_has_the_name_that_the_server_reads(model, field):
    with ModelServer(say("Hi")) as server:
        ask(server, model=model, max_output_tokens=7)
    assert {name: value for name, value in server.requests[0].json.items() if name.startswith("max_")} == {field: 7}


def test_streamed_calls_keep_their_connection_and_the_base_query():
    with ModelServer(say("one"), say("two")) as server:
        replies = [ask(server, base_url=f"{server.url}/?api-version=1") for _ in range(3)]
    assert [reply.message.text for reply in replies] == ["one", "two", "two"]
    assert {request.target for request in server.requests} == {"/v1/chat/completions?api-version=1"}
    assert len({request.client_port for request in server.requests}) < 3


@pytest.mark.parametrize(
    ("status", "body", "transient", "words"),
    [
        (400, {"error": {"message": "Context too long"}}, False, "Context too long"),
        (400, [{"error": {"message": "In a list"}}], False, "said: In a list"),
        (401, {"error": {"message": f"Bad key {KEY}"}}, False, "Check the model's secret"),
        (404, {"error": "model not found"}, False, "model not found"),
        (408, b"", True, "408"),
        (422, {"detail": [{"msg": "No such field"}]}, False, "No such field"),
        (429, {"error": {"message": "Slow down"}}, True, "Slow down"),
        (429, {"error": {"code": "insufficient_quota", "message": "Pay"}}, False, "run out of credit"),
        (503, "x" * 9000, True, "503"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_says_what_to_do_and_whether_to_retry(status, body, transient, words):
    error = failure(Answer(status, body, {"Retry-After": "3"}))
    assert words in str(error)
    assert KEY not in str(error)
    assert len(str(error)) < 700
    assert (error.transient, error.billable, error.retry_after) == (transient, False, 3)


def test_personal_data_quoted_by_the_provider_is_masked():
    assert "ann.lee@example.com" not in str(failure(Answer(400, {"message": "Bad input: ann.lee@example.com"})))


def test_a_web_page_points_at_the_base_url():
    assert "base_url" in str(failure(Answer(200, b"<html>", {"Content-Type": "text/html"})))


def test_a_lost_answer_may_be_billed():
    error = failure(HANG_UP)
    assert (error.transient, error.billable) == (True, True)


def test_silence_is_a_transient_failure():
    over = Abort()
    error = failure(lambda request: over.wait(10) and HANG_UP, timeout_s=0.3)
    over.trigger()
    assert "silent for 0.3 s" in str(error)
    assert error.transient


def test_an_abort_is_billable_only_once_sent():
    abort = Abort()
    error = failure(say("a b c"), abort=abort, on_text=lambda text: abort.trigger())
    assert (error.transient, error.billable) == (False, True)
    with ModelServer(say("a")) as server, pytest.raises(ModelError) as caught:
        ask(server, abort=abort)
    assert not caught.value.billable


def test_a_private_server_is_refused_with_the_fix(settings):
    settings.EGRESS_ALLOW = []
    with ModelServer(say("a")) as server, pytest.raises(ModelError, match="REINS_EGRESS_ALLOW") as caught:
        gateway.complete(ModelSpec(base_url=server.url, model="m"), HELLO)
    assert (caught.value.transient, caught.value.billable) == (False, False)


def test_what_the_listener_raises_is_not_disguised():
    with ModelServer(say("a b")) as server, pytest.raises(json.JSONDecodeError):
        ask(server, on_text=json.loads)


def test_check_names_the_fields_at_fault():
    def fields(**spec):
        return [problem.field for problem in gateway.check(ModelSpec(**spec))]

    assert fields() == ["base_url", "model"]
    assert fields(base_url="localhost:11434", model="m", script=[Rule()]) == ["base_url", "script"]
    assert fields(base_url="https://example.com/v1", model="m") == []
