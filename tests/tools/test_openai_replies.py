import json
from itertools import pairwise
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.servers import HANG_UP, Answer, ModelServer, event_stream
from tools.llm import gateway, sse
from tools.llm.messages import Assistant, ModelError, Prompt, ToolCall, ToolResult, Usage, User
from tools.llm.spec import ModelSpec

RECORDED = Path(__file__).parents[3] / "shared/data/provider-responses"
EXPECTED = json.loads((RECORDED / "expected.json").read_text()) if RECORDED.exists() else {}
NAMES = [name for name, expected in EXPECTED.items() if expected["protocol"] == "openai"]
needs_recordings = pytest.mark.skipif(not EXPECTED, reason="../shared/data/provider-responses is absent")


def ask(server, *history, **options):
    spec = ModelSpec(base_url=server.url, model="m")
    return gateway.complete(spec, Prompt("", [User("Hi"), *history]), allow=[server.host], **options)


def reply_to(*events, history=(), **options):
    with ModelServer(event_stream(*events)) as server:
        return ask(server, *history, **options)


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def piece(arguments, name=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def recorded(name, size=10**6):
    body = (RECORDED / name).read_bytes()
    kind = "text/event-stream" if EXPECTED[name]["stream"] else "application/json"
    return Answer(200, (body[at : at + size] for at in range(0, len(body), size)), {"Content-Type": kind})


@needs_recordings
@pytest.mark.parametrize("size", [3, 101, 10**6])
@pytest.mark.parametrize("name", NAMES)
def test_recorded_answers_are_read_however_they_are_split(name, size):
    expected, heard = EXPECTED[name], []
    with ModelServer(recorded(name, size)) as server:
        if expected["error"]:
            with pytest.raises(ModelError) as caught:
                ask(server)
            assert expected["error"]["message"] in str(caught.value)
            assert (caught.value.billable, caught.value.transient) == (True, False)
            usage = caught.value.usage
        else:
            reply = ask(server, on_text=heard.append)
            message, usage = reply.message, reply.usage
            assert (reply.model, reply.finish) == (expected["model"], expected["finish_reason"])
            assert (message.text, message.reasoning) == (expected["text"], expected["reasoning"])
            assert "".join(heard) == message.text
            for made, wanted in zip(message.calls, expected["tool_calls"], strict=True):
                assert (made.name, json.loads(made.arguments)) == (wanted["name"], wanted["arguments"])
                assert made.id == wanted["id"] if wanted["id"] else made.id
    if expected["usage"]:
        assert {field: getattr(usage, field) for field in expected["usage"]} == expected["usage"]
    else:
        assert usage is None or (usage.estimated and usage.input_tokens and usage.output_tokens)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([b"\n", b"\r", b"\r\n"]), st.lists(st.integers(0, 80)), st.integers(0, 2))
def test_events_do_not_depend_on_line_ends_or_splits(newline, cuts, last):
    body = "\ufeffdata: 健\u2028\ndata:b\n\n: note\n\nevent: error\nid: 1\ndata: c\n\ndata: d" + "\n" * last
    body = body.encode().replace(b"\n", newline)
    chunks = [body[start:end] for start, end in pairwise([0, *sorted(cuts), len(body)])]
    assert list(sse.events(chunks)) == [(b"", "健\u2028\nb".encode()), (b"error", b"c"), (b"", b"d")]


A1, A2, B2 = ("a", '{"x":1}'), ("a", '{"x":2}'), ("b", '{"x":2}')
STREAMS = {
    "no index": ([piece('{"x"', "a", id="1"), piece(":1}"), piece('{"x":2}', "b", id="2")], [A1, B2]),
    "always zero": (
        [piece('{"x":1}', "a", id="1", index=0), piece("", "a", id="2", index=0), piece('{"x":2}', index=0)],
        [A1, A2],
    ),
    "no ids either": ([piece('{"x":1}', "a", id="", index=0), piece('{"x":2}', "a", id="", index=0)], [A1, A2]),
    "no ids, names first": ([piece("", "a"), piece('{"x":1}'), piece("", "a"), piece('{"x":2}')], [A1, A2]),
    "one id for both": ([piece('{"x":1}', "a", id="1", index=0), piece('{"x":2}', "a", id="1", index=1)], [A1, A2]),
    "index counts pieces": ([piece("", "a", id="1", index=0), piece('{"x"', index=1), piece(":1}", index=2)], [A1]),
    "interleaved": (
        [piece("", "a", index=0), piece('{"x"', "b", index=1), piece('{"x":1}', index=0), piece(":2}", index=1)],
        [A1, B2],
    ),
    "interleaved by id": (
        [piece("", "a", id="1"), piece('{"x"', "b", id="2"), piece('{"x":1}', id="1"), piece(":2}", id="2")],
        [A1, B2],
    ),
    "name repeated": (
        [piece(text, "a", id="1", index=0) for text in ("", '{"x":', "{}", "}", "")],
        [("a", '{"x":{}}')],
    ),
    "new id each piece": ([piece('{"x"', "a", id="1", index=0), piece(":1}", "a", id="2", index=0)], [A1]),
    "blank later": ([piece("", "a", id="1", index=0), piece('{"x":1}', "", id="", index=0)], [A1]),
    "name comes late": ([piece("", id="1", index=0), piece('{"x":1}', "a", index=0)], [A1]),
    "empty arguments": ([piece("", "a", index=0), piece(None, "a", index=1)], [("a", "{}"), ("a", "{}")]),
    "arguments as an object": ([piece({"x": 1}, "a")], [("a", '{"x": 1}')]),
}


@pytest.mark.parametrize(("events", "calls"), STREAMS.values(), ids=STREAMS)
def test_each_call_is_recognised_even_when_the_reason_is_stop(events, calls):
    reply = reply_to(*events, delta("stop"))
    assert [(call.name, call.arguments) for call in reply.message.calls] == calls
    assert len({call.id for call in reply.message.calls if call.id}) == len(calls)
    assert reply.finish == "tool_calls"


def test_an_id_from_an_earlier_turn_is_not_used_again():
    history = [Assistant(calls=[ToolCall("call_0", "a", "{}")]), ToolResult("call_0", "a", "ok")]
    [call] = reply_to(piece("{}", "a", id="call_0"), "[DONE]", history=history).message.calls
    assert call.id not in ("", "call_0")


@pytest.mark.parametrize("arguments", ['{"amount": 1', ""])
def test_cut_off_arguments_stay_as_written_and_go_back_as_json(arguments):
    with ModelServer(lambda request: event_stream(piece(arguments, "refund", id="1"), delta("length"))) as server:
        reply = ask(server)
        ask(server, reply.message, ToolResult("1", "refund", "Cut off.", is_error=True))
    assert (reply.finish, reply.message.calls[0].arguments) == ("length", arguments)
    assert server.requests[1].json["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


def sent_back(answer):
    """The assistant's message in the next request, after a trip through storage; and as another server gets it."""
    with ModelServer(answer, event_stream(delta("stop"))) as server, ModelServer(event_stream(delta("stop"))) as other:
        stored = msgspec.json.decode(msgspec.json.encode(ask(server).message), type=Assistant)
        ask(server, stored)
        ask(other, stored)
    return server.requests[1].json["messages"][1], other.requests[0].json["messages"][1]


def test_reasoning_and_signatures_go_back_unchanged_to_their_sender_only():
    signature = {"google": {"thought_signature": "c2ln"}}
    events = delta(reasoning_content="Let "), delta(reasoning_content="me"), piece("{}", "a", extra_content=signature)
    same, other = sent_back(event_stream(*events, "[DONE]"))
    assert same.pop("reasoning_content") == "Let me"
    assert same["tool_calls"][0].pop("extra_content") == signature
    assert same == other
    assert set(same) == {"role", "content", "tool_calls"}


@needs_recordings
def test_recorded_signatures_go_back_whole():
    name = "openrouter-stream-reasoning-tool.sse"
    [block] = sent_back(recorded(name))[0]["reasoning_details"]
    assert block["text"] == EXPECTED[name]["reasoning"]
    assert f'"signature":"{block["signature"]}"' in (RECORDED / name).read_text()
    name = "gemini-compat-empty-id.json"
    original = json.loads((RECORDED / name).read_text())["choices"][0]["message"]
    assert sent_back(recorded(name))[0]["extra_content"] == original["extra_content"]


def raw(content):
    return b'data: {"choices":[{"delta":{"content":"%b"}}]}\n\n' % content


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        ([rb"a\ud83d", rb"\udc8bb"], "a💋b"),
        ([b"a\xe5", b"\x81", b"\xa5b"], "a健b"),
        ([rb"a\u0000", rb"\ud83d", b"b\xff", rb"\ud83d"], "a\ufffd\ufffdb\ufffd\ufffd"),
    ],
)
def test_split_characters_are_rejoined_and_unstorable_ones_replaced(pieces, text):
    heard = []
    usage = {"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 3}}
    reply = reply_to(*map(raw, pieces), usage, "[DONE]", on_text=heard.append, history=[User("\ud800")])
    assert reply.message.text == "".join(heard) == text
    assert reply.usage == Usage(5, 3)


def test_every_part_of_a_reply_is_storable():
    odd = "\x00\ud800"
    call = piece(odd, odd, id=odd, extra_content={odd: odd})
    reply = reply_to(delta(reasoning=odd, reasoning_details=[{"data": odd}]) | {"model": odd}, call, "[DONE]")
    assert b"\\u0000" not in msgspec.json.encode(reply)


@pytest.mark.parametrize("end", [[], [HANG_UP], [b'data: {"choi']])
def test_a_stream_that_just_stops_is_a_billable_failure(end):
    with pytest.raises(ModelError) as caught:
        reply_to(delta(content="The refund is"), *end)
    assert (caught.value.transient, caught.value.billable) == (True, True)


def test_a_stream_cut_after_its_finish_is_whole_but_estimated():
    reply = reply_to(delta("stop", content="Done."), HANG_UP)
    assert (reply.message.text, reply.usage.estimated) == ("Done.", True)


@pytest.mark.parametrize("event", [{"error": {"message": "Overloaded"}}, b"event: error\ndata: Overloaded\n\n"])
def test_an_error_inside_a_stream_is_read_to_the_end_and_billed(event):
    with pytest.raises(ModelError, match="Overloaded") as caught:
        reply_to(delta(content="a"), event, {"usage": {"prompt_tokens": 5, "completion_tokens": 1}}, "[DONE]")
    assert (caught.value.transient, caught.value.usage) == (True, Usage(5, 1))


@pytest.mark.parametrize(
    "counts",
    [
        {"prompt_tokens": 12307, "prompt_tokens_details": {"cache_write_tokens": 12304}},
        {"prompt_tokens": 3, "cache_creation_input_tokens": 12304},
    ],
)
def test_cached_tokens_count_once_whichever_way_they_are_reported(counts):
    usage = reply_to(delta("stop"), {"usage": counts | {"completion_tokens": 550}}).usage
    assert usage == Usage(12307, 550, cache_write_tokens=12304)


def test_a_refusal_and_content_in_parts_are_text():
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "No. "}]
    reply = reply_to(delta(content=parts), delta("stop", refusal="I cannot."))
    assert (reply.message.text, reply.message.reasoning, reply.finish) == ("No. I cannot.", "Hm.", "content_filter")


@pytest.mark.parametrize(
    "event",
    [
        "[1]",
        '{"choices": 7}',
        pytest.param("[" * 100_000, id="deep"),
        pytest.param('{"choices":[{"delta":{"extra_content":' + "[" * 500 + "]" * 500 + "}}]}", id="deep echo"),
        delta(tool_calls=[{"index": index, "function": {"name": "a"}} for index in range(1001)]),
    ],
)
def test_nonsense_is_a_model_error(event):
    with pytest.raises(ModelError, match="other than a chat completion"):
        reply_to(event, "[DONE]")
