"""Anthropic's Messages API."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from reins.core import http
from reins.core.http.urls import split_url
from reins.core.text import storable
from tools.llm import sse, transport
from tools.llm.anthropic_reply import Draft
from tools.llm.messages import Assistant, Message, ModelError, Prompt, Reply, ToolCall, ToolResult, User
from tools.llm.openai_reply import MAX_NAME_LENGTH, is_object
from tools.llm.openai_wire import Unusable
from tools.llm.pricing import estimate
from tools.llm.spec import ModelSpec

_CACHE = {"cache_control": {"type": "ephemeral"}}
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
_UNSAFE_IN_ID = re.compile(r"[^A-Za-z0-9_-]")  # which another provider's ids may hold


def complete(
    spec: ModelSpec,
    prompt: Prompt,
    *,
    key: str,
    on_text: Callable[[str], None] | None,
    abort: http.Abort | None,
    allow: Sequence[str],
) -> Reply:
    origin = split_url(spec.base_url)[0]
    sender = f"{origin} anthropic"  # one gateway may speak both protocols
    body, draft = _body(spec, prompt, sender), Draft(on_text)
    with transport.post(
        spec, "/messages", body, key=key, abort=abort, allow=allow, usage=lambda: draft.usage
    ) as answer:
        try:
            _read(answer, draft, spec)
        except Unusable as error:
            message = f"{origin} sent something other than a message ({error}). Check the model's provider."
            raise ModelError(message, transient=bool(draft.model) and error.garbled, billable=True) from None
    if draft.error or draft.reason == "schema_enforcement_failed":  # whose tool calls must not run
        raise transport.failure(draft.error or draft.reason, draft.usage, origin, key)
    if not draft.reason:
        raise transport.cut_short(origin, None)
    said = draft.close({call.id for each in prompt.messages if isinstance(each, Assistant) for call in each.calls})
    if said.echo:
        said.echo[transport.SENDER] = sender
    usage = draft.usage or estimate(spec, prompt, said)
    return Reply(said, draft.finish, usage, storable(draft.model[:MAX_NAME_LENGTH]) or spec.model)


def _read(response: http.Response, draft: Draft, spec: ModelSpec) -> None:
    if not transport.is_stream(response, spec):
        draft.add(response.read())
        return
    try:
        for _name, data in sse.events(response.chunks()):
            if data.strip() not in (b"", b"[DONE]"):
                draft.add(data)
    except (http.Unreachable, http.TimedOut):
        if not (draft.reason or draft.error):
            raise


def _body(spec: ModelSpec, prompt: Prompt, sender: str) -> dict[str, Any]:
    turns = _turns(prompt.messages, sender)
    body: dict[str, Any] = {"model": spec.model, "max_tokens": spec.max_output_tokens, "messages": turns}
    if prompt.system.strip():
        body["system"] = [_text(prompt.system)]
    if prompt.tools:
        body["tools"] = [{"name": t.name, "description": t.description, "input_schema": t.input} for t in prompt.tools]
    if spec.prompt_cache:
        if shared := body.get("system") or body.get("tools"):
            shared[-1] |= _CACHE
        # Writing to the cache costs extra, which a lone question would never earn back.
        if turns and (prompt.tools or len(turns) > 1):
            turns[-1]["content"][-1] |= _CACHE
    if spec.temperature is not None:
        body["temperature"] = spec.temperature
    if spec.thinking == "adaptive":
        body["thinking"] = {"type": "adaptive"}
    elif spec.thinking:
        body["thinking"] = {"type": "enabled", "budget_tokens": spec.thinking}
    if prompt.output_schema is not None:
        body["output_config"] = {"format": {"type": "json_schema", "schema": _supported(prompt.output_schema)}}
    if spec.stream:
        body["stream"] = True
    return body


def _turns(messages: list[Message], sender: str) -> list[dict[str, Any]]:
    """The results of parallel calls must arrive in one turn, and no turn may be empty."""
    turns: list[dict[str, Any]] = []
    for message in messages:
        role, blocks = "assistant" if isinstance(message, Assistant) else "user", _blocks(message, sender)
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return turns


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _blocks(message: Message, sender: str) -> list[dict[str, Any]]:
    if isinstance(message, User):
        return [_text(message.text if message.text.strip() else "(empty)")]
    if isinstance(message, ToolResult):
        result = {"type": "tool_result", "tool_use_id": _UNSAFE_IN_ID.sub("_", message.call_id)}
        return [result | {"content": message.text, "is_error": message.is_error}]
    blocks = [_text(message.text)] if message.text.strip() else []
    blocks += map(_call, message.calls)
    if blocks:
        for position, thought in reversed(transport.own_echo(message.echo, sender).get("thinking_blocks", ())):
            blocks.insert(position, thought)
    return blocks


def _call(call: ToolCall) -> dict[str, Any]:
    given = msgspec.Raw(call.arguments) if is_object(call.arguments) else {}
    return {"type": "tool_use", "id": _UNSAFE_IN_ID.sub("_", call.id), "name": call.name, "input": given}


def _supported(schema: Any) -> Any:
    """Anthropic refuses a keyword that it cannot enforce, so those are told in words. The engine checks them all."""
    if not isinstance(schema, dict):
        return schema
    kept: dict[str, Any] = {}
    told = []
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions"):
            kept[keyword] = {name: _supported(inner) for name, inner in value.items()}
        elif keyword in ("anyOf", "oneOf", "allOf"):
            kept[keyword.replace("one", "any")] = [_supported(inner) for inner in value]
        elif keyword == "items":
            kept[keyword] = _supported(value)
        elif (
            keyword in ("type", "enum", "const", "required", "title", "description", "$ref")
            or (keyword == "format" and value in _FORMATS)
            or (keyword == "minItems" and value in (0, 1))
        ):
            kept[keyword] = value
        elif keyword != "additionalProperties":
            told.append(f"{keyword}: {value}")
    if "properties" in kept or "object" in kept.get("type", ()):
        kept = {"properties": {}} | kept | {"additionalProperties": False}
    if told:
        kept["description"] = "\n\n".join(filter(None, [kept.get("description"), "{" + ", ".join(told) + "}"]))
    return kept
