"""A model that follows written rules, for demonstrations and tests. It uses no network."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count, takewhile
from typing import Any

import msgspec
import re2

from reins.core.documents import load_json
from reins.core.errors import Problem, Refusal
from reins.core.http import Abort
from reins.core.templating import TemplateFault, expression_variables, fill, holds, render, variables
from reins.core.text import storable, storable_json
from tools.llm.messages import Assistant, ModelError, Prompt, Reply, ToolCall, ToolResult, User
from tools.llm.pricing import estimate
from tools.llm.spec import ModelSpec, Rule

MAX_RULES = 500
NO_LINE = "The scripted model has no line for this. Add a rule to its script, or connect a real model."
_VARIABLES = ("message", "match", "result", "error", "arguments")
_WORD = re.compile(r"\s*\S+|\s+")


def check(spec: ModelSpec) -> list[Problem]:
    if len(spec.script) > MAX_RULES:
        return [Problem("script", f"A script has at most {MAX_RULES} rules.")]
    return [
        Problem(f"script[{index}].{field}", message)
        for index, rule in enumerate(spec.script)
        for field, message in _faults(rule)
    ]


def _faults(rule: Rule) -> Iterator[tuple[str, str]]:
    try:
        _pattern(rule.when)
    except TemplateFault as fault:
        yield "when", str(fault)
    templates: list[tuple[str, Callable[[Any], set[str]], Any]] = [
        ("condition", expression_variables, rule.condition),
        ("say", variables, rule.say),
        *((f"call[{index}].arguments", variables, call.arguments) for index, call in enumerate(rule.call)),
    ]
    for field, read, template in templates:
        try:
            if template and (unknown := read(template).difference(_VARIABLES)):
                yield field, f"There is no variable `{min(unknown)}`. A rule can read {', '.join(_VARIABLES)}."
        except TemplateFault as fault:
            yield field, str(fault)


@lru_cache(maxsize=1024)
def _pattern(when: str) -> Any:
    """RE2 searches in linear time, so no pattern can hold a worker."""
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    options.max_mem = 1 << 20
    try:
        return re2.compile(storable(when), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise TemplateFault(
            f"This is not a usable pattern ({cause}). Patterns are RE2's, with no look-around or back-references."
        ) from None


def complete(spec: ModelSpec, prompt: Prompt, *, on_text: Callable[[str], None] | None, abort: Abort | None) -> Reply:
    abort = abort or Abort()
    if abort.triggered:
        raise ModelError("The call to the scripted model was stopped.")
    message = _compose(spec, prompt)
    if on_text or spec.words_per_second:
        pause = 1 / spec.words_per_second if spec.words_per_second else 0
        for word in _WORD.finditer(message.text):
            if abort.wait(pause) if pause else abort.triggered:
                usage = estimate(spec, prompt, Assistant(message.text[: word.start()]))
                raise ModelError("The call to the scripted model was stopped.", billable=True, usage=usage)
            if on_text:
                on_text(word[0])
    # This provider's count is the true one, by definition.
    usage = msgspec.structs.replace(estimate(spec, prompt, message), estimated=False)
    return Reply(message, "tool_calls" if message.calls else "stop", usage, spec.model or "scripted")


def _compose(spec: ModelSpec, prompt: Prompt) -> Assistant:
    text = storable(next((message.text for message in reversed(prompt.messages) if isinstance(message, User)), ""))
    calls = [call for message in prompt.messages if isinstance(message, Assistant) for call in message.calls]
    occasions = _occasions(prompt, calls)
    for index, rule in enumerate(spec.script):
        try:
            if rule.after in occasions and (found := _pattern(rule.when).search(text)):
                for occasion in occasions[rule.after]:
                    context = {"message": text, "match": found.groupdict(), **occasion}
                    if not rule.condition or holds(rule.condition, context):
                        return _follow(rule, context, {call.id for call in calls})
        except TemplateFault as fault:
            raise ModelError(f"The scripted model failed at script[{index}]: {fault}") from None
    return Assistant(NO_LINE)


def _occasions(prompt: Prompt, calls: list[ToolCall]) -> dict[str | None, list[dict[str, Any]]]:
    """What there is to respond to, by the `after` that selects it."""
    latest = list(takewhile(lambda message: isinstance(message, ToolResult), reversed(prompt.messages)))
    arguments = {call.id: call.arguments for call in calls}
    occasions: dict[str | None, list[dict[str, Any]]] = {}
    for result in reversed(latest):
        if isinstance(result, ToolResult):
            given = _parsed(arguments.get(result.call_id, "{}"))
            occasion = {"result": _parsed(result.text), "error": result.is_error, "arguments": given}
            occasions.setdefault(result.name, []).append(occasion)
    return occasions or {None: [{"result": None, "error": False, "arguments": {}}]}


def _parsed(text: str) -> Any:
    text = storable(text)
    try:
        return load_json(text)
    except Refusal:
        return text


def _follow(rule: Rule, context: dict[str, Any], taken: set[str]) -> Assistant:
    ids = (call_id for number in count(len(taken) + 1) if (call_id := f"call{number:05}") not in taken)
    calls = [
        ToolCall(next(ids), call.tool, msgspec.json.encode(storable_json(fill(call.arguments, context))).decode())
        for call in rule.call
    ]
    return Assistant(storable(render(rule.say, context)), calls)
