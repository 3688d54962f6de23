import json

import pytest

from reins.core.http import Abort
from tools.llm import gateway, pricing
from tools.llm.messages import Assistant, ModelError, Prompt, ToolCall, ToolResult, User
from tools.llm.scripted import NO_LINE
from tools.llm.spec import ModelSpec, Rule, ScriptedCall

SHOP = [
    Rule(
        when=r"order (?P<id>\d+)(?: for (?P<why>.+))?",
        call=[ScriptedCall("find", {"id": "{{ match.id }}", "why": "{{ match.why }}"})],
    ),
    Rule(after="find", condition="error", say="No order {{ arguments.id }}: {{ result }}"),
    Rule(after="find", say="It is {{ result.status }}."),
    Rule(when="你好|echo", say="{{ message }}"),
]


def ask(*messages, script=SHOP, pace=None, **options):
    spec = ModelSpec("scripted", script=script, words_per_second=pace)
    return gateway.complete(spec, Prompt("", list(messages)), **options)


def test_a_conversation_follows_the_first_rule_that_fits():
    question = User("Where is ORDER 42?")
    first = ask(question)
    [call] = first.message.calls
    assert (first.finish, call.name, json.loads(call.arguments)) == ("tool_calls", "find", {"id": "42", "why": None})
    found = ToolResult(call.id, "find", '{"status": "shipped"}')
    assert ask(question, first.message, found).message.text == "It is shipped."
    missing = ToolResult(call.id, "find", "not found", is_error=True)
    assert ask(question, first.message, missing).message.text == "No order 42: not found"
    assert ask(question, first.message, found, User("order 7")).message.calls[0].id != call.id


def test_any_result_of_a_parallel_turn_can_fit():
    calls = [ToolCall(str(number), name, f'{{"id": {number}}}') for number, name in enumerate(["find", "find", "x"])]
    results = [ToolResult(call.id, call.name, "gone", is_error=call.id == "1") for call in calls]
    assert ask(User("Hi"), Assistant(calls=calls), *results).message.text == "No order 1: gone"


def test_without_a_fitting_rule_it_says_so():
    assert ask(User("What?")).message.text == ask().message.text == NO_LINE


def test_the_users_text_is_never_a_template_and_streams_by_word():
    heard = []
    reply = ask(User("echo  {{ 7 * 7 }}\x00 "), on_text=heard.append)
    assert heard == ["echo", "  {{", " 7", " *", " 7", " }}\ufffd", " "]
    assert reply.message.text == "".join(heard)


def test_usage_grows_with_the_text_and_stays_within_the_bound():
    long = User("你好" * 5000)
    small, large = ask(User("你好")).usage, ask(long).usage
    limit = pricing.bound(ModelSpec("scripted"), Prompt("", [long]))
    assert 0 < small.input_tokens < large.input_tokens <= limit.input_tokens
    assert 0 < small.output_tokens < large.output_tokens <= limit.output_tokens


def test_a_paced_reply_can_be_stopped():
    abort, heard = Abort(), []
    with pytest.raises(ModelError, match="stopped") as caught:
        ask(User("echo b c"), pace=100, abort=abort, on_text=lambda word: (heard.append(word), abort.trigger()))
    assert heard == ["echo"]
    assert caught.value.usage.output_tokens == 1


def test_a_backtracking_pattern_finishes():
    assert ask(User("a" * 50_000 + "!"), script=[Rule(when="^(a+)+$", say="x")]).message.text == NO_LINE


def test_a_failing_template_names_its_rule():
    with pytest.raises(ModelError, match=r"script\[1\]") as caught:
        ask(User("Hi"), script=[Rule(when="no"), Rule(say="{{ match.absent }}")])
    assert not caught.value.transient


def test_check_names_each_bad_pattern_and_template():
    bad = Rule(when="(", condition="1 +", say="{{ mesage }}", call=[ScriptedCall("a", {"x": ["{{"]})])
    problems = gateway.check(ModelSpec("scripted", script=[*SHOP, bad]))
    fields = ["when", "condition", "say", "call[0].arguments"]
    assert [problem.field for problem in problems] == [f"script[4].{field}" for field in fields]
    assert "mesage" in problems[2].message
