import json

import anthropic
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.servers import HANG_UP, Answer, Service, event_stream
from tests.tools.test_openai_replies import EXPECTED, RECORDED, needs_recordings, recorded
from tools.llm import gateway, sse
from tools.llm.anthropic_reply import Draft
from tools.llm.messages import Assistant, ModelError, Prompt, ToolCall, ToolOffer, ToolResult, Usage, User
from tools.llm.spec import ModelSpec

NAMES = [name for name, expected in EXPECTED.items() if expected["protocol"] == "anthropic"]
KEY = "test-key-0123456789"
CACHE = {"cache_control": {"type": "ephemeral"}}
HELLO = Prompt("", [User("Hi")])
START = {"type": "message_start", "message": {"model": "claude", "content": [], "usage": {"input_tokens": 9}}}


def message(*content, stop="end_turn", **usage):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude", "stop_reason": stop}
    return head | {"content": list(content), "usage": {"input_tokens": 3, "output_tokens": 550} | usage}


def text(words):
    return {"type": "text", "text": words}


def ask(server, prompt=HELLO, on_text=None, **changes):
    spec = ModelSpec(**{"provider": "anthropic", "base_url": server.url, "model": "claude"} | changes)
    return gateway.complete(spec, prompt, api_key=KEY, on_text=on_text, allow=[server.host])


@needs_recordings
@pytest.mark.parametrize("name", NAMES)
def test_recorded_answers_are_read_however_they_are_split_and_thinking_goes_back(name):
    expected = EXPECTED[name]
    for size in (3, 101, 10**6):
        heard = []
        with Service(lambda request, size=size: recorded(name, size)) as server:
            reply = ask(server, on_text=heard.append)
        said = reply.message
        assert (reply.model, said.text, said.reasoning) == (expected["model"], expected["text"], expected["reasoning"])
        assert "".join(heard) == said.text
        assert reply.finish == {"end_turn": "stop", "tool_use": "tool_calls"}[expected["finish_reason"]]
        calls = [{"id": call.id, "name": call.name, "arguments": json.loads(call.arguments)} for call in said.calls]
        assert calls == expected["tool_calls"]
        assert {field: getattr(reply.usage, field) for field in expected["usage"]} == expected["usage"]
    with Service(lambda request: recorded(name)) as server, Service(lambda request: message()) as other:
        said = ask(server).message
        stored = msgspec.json.decode(msgspec.json.encode(said), type=Assistant)
        for each in (server, other):
            ask(each, Prompt("", [User("Hi"), stored, User("Go on")]))
    ours, foreign = (each.requests[-1].json["messages"][1]["content"] for each in (server, other))
    assert ours == expected["thinking_blocks"] + foreign


@needs_recordings
@settings(max_examples=40)
@given(st.sampled_from([name for name in NAMES if name.endswith(".sse")] or [""]), st.lists(st.integers(0, 3000)))
def test_a_stream_reads_alike_wherever_it_is_cut(name, cuts):
    body = (RECORDED / name).read_bytes()

    def read(places):
        draft = Draft(None)
        for _, data in sse.events(body[a:b] for a, b in zip([0, *places], [*places, None], strict=True)):
            draft.add(data)
        return draft.close(set()), draft.usage

    assert read(sorted(cuts)) == read([])


@pytest.mark.parametrize("stream", [True, False])
def test_requests_match_the_official_sdk(stream):
    schema = {
        "type": "object",
        "properties": {
            "score": {"type": "integer", "minimum": 1, "description": "Stars"},
            "tags": {"type": "array", "items": {"type": "string", "format": "date"}, "minItems": 2},
        },
        "required": ["score"],
    }
    calls = [ToolCall("a", "find", '{"id": "1"}'), ToolCall("b:1", "find", '{"id": ')]
    results = [ToolResult("a", "find", "ok"), ToolResult("b:1", "find", "cut off", is_error=True)]
    history = [User("订单?"), Assistant("Looking.", calls), *results]
    uses = [
        {"type": "tool_use", "id": "a", "name": "find", "input": {"id": "1"}},
        {"type": "tool_use", "id": "b_1", "name": "find", "input": {}},
    ]
    answers = [
        {"type": "tool_result", "tool_use_id": "a", "content": "ok", "is_error": False},
        {"type": "tool_result", "tool_use_id": "b_1", "content": "cut off", "is_error": True} | CACHE,
    ]
    with Service(lambda request: message(text("{}"))) as server:
        prompt = Prompt("Be brief.", history, [ToolOffer("find", "Finds.", schema)], schema)
        ask(server, prompt, stream=stream, thinking=1024, max_output_tokens=2000)
        client = anthropic.Anthropic(
            base_url=server.url, api_key=KEY, http_client=anthropic.DefaultHttpxClient(trust_env=False)
        )
        client.messages.create(
            model="claude",
            max_tokens=2000,
            system=[text("Be brief.") | CACHE],
            messages=[
                {"role": "user", "content": [text("订单?")]},
                {"role": "assistant", "content": [text("Looking."), *uses]},
                {"role": "user", "content": answers},
            ],
            tools=[{"name": "find", "description": "Finds.", "input_schema": schema}],
            thinking={"type": "enabled", "budget_tokens": 1024},
            output_config={"format": {"type": "json_schema", "schema": anthropic.transform_schema(schema)}},
            **{"stream": True} if stream else {},
        )
    ours, theirs = server.requests
    assert (ours.target, ours.json) == (theirs.target, theirs.json)
    assert ours.headers["x-api-key"] == KEY
    for header in ("anthropic-version", "Authorization", "Content-Type", "Accept"):
        assert ours.headers[header] == theirs.headers[header]


def test_thinking_between_calls_keeps_its_place_and_cached_tokens_count_as_input():
    blocks = []
    for name in "ab":
        blocks.append({"type": "thinking", "thinking": f"Try {name}.", "signature": name * 8})
        blocks.append({"type": "tool_use", "id": name, "name": "find", "input": {}})
    with Service(lambda request: message(*blocks, stop="tool_use", cache_creation_input_tokens=12_304)) as server:
        reply = ask(server, base_url=f"{server.url}/v1")
        ask(server, Prompt("", [User("Hi"), reply.message, User("")]), prompt_cache=False)
    assert reply.usage == Usage(12_307, 550, cache_write_tokens=12_304)
    assert server.requests[1].json["messages"][1]["content"] == blocks
    assert [(each.path, b"cache_control" in each.body) for each in server.requests] == [("/v1/messages", False)] * 2


def test_a_temperature_goes_with_the_api_version_that_takes_one_and_thinking_is_counted():
    with Service(lambda request: message(text("Hi"), output_tokens_details={"thinking_tokens": 40})) as server:
        assert ask(server, temperature=0).usage.reasoning_tokens == 40
    [request] = server.requests
    assert (request.json["temperature"], request.headers["anthropic-version"]) == (0, "2023-06-01")


@pytest.mark.parametrize(
    ("answer", "transient", "billable", "words"),
    [
        (Answer(529, {"error": {"type": "overloaded_error", "message": "Overloaded"}}), True, False, "Overloaded"),
        (Answer(401, {"error": {"message": f"Bad key {KEY}"}}), False, False, "Check the model's secret"),
        (event_stream(START, {"type": "error", "error": {"message": "Overloaded"}}), True, True, "Overloaded"),
        (event_stream(START), True, True, "before the model had finished"),
        (event_stream(START, HANG_UP), True, True, "127.0.0.1"),
        (Answer(200, {"content": 7}), False, True, "something other than a message"),
    ],
)
def test_a_failure_says_whether_to_retry_and_whether_it_may_be_billed(answer, transient, billable, words):
    with Service(lambda request: answer) as server, pytest.raises(ModelError, match=words) as caught:
        ask(server)
    assert (caught.value.transient, caught.value.billable, caught.value.usage) == (transient, billable, None)
    assert KEY not in str(caught.value)
