"""Chat completions from any OpenAI-compatible server."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from reins.core import http
from reins.core.http.urls import Origin, split_url
from reins.core.text import storable
from tools.llm import sse, transport
from tools.llm.messages import Assistant, Message, ModelError, Prompt, Reply, ToolCall, ToolResult, User
from tools.llm.openai_reply import MAX_NAME_LENGTH, Draft, is_object
from tools.llm.openai_wire import Unusable, decode
from tools.llm.pricing import estimate
from tools.llm.spec import ModelSpec
from tools.llm.transport import SENDER, own_echo, reported

# OpenAI's newer models refuse `max_tokens`, while Ollama and others ignore `max_completion_tokens`.
_OPENAI_HOSTS = ("api.openai.com", ".openai.azure.com")
_NEWER_MODEL = re.compile(r"(o\d|gpt-([5-9]|\d\d(?!-turbo)))\b")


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
    body, draft = _body(spec, prompt, origin), Draft(on_text)
    with transport.post(
        spec, "/chat/completions", body, key=key, abort=abort, allow=allow, usage=lambda: draft.usage
    ) as response:
        ended = _read(response, draft, origin, spec)
    if draft.error or draft.reason in ("error", "insufficient_system_resource"):
        raise transport.failure(draft.error or draft.reason, draft.usage, origin, key)
    if not (ended and draft.begun):
        raise transport.cut_short(origin, draft.usage)
    return _reply(draft, spec, prompt, origin)


def _body(spec: ModelSpec, prompt: Prompt, origin: Origin) -> dict[str, Any]:
    sender = str(origin)
    messages = [{"role": "system", "content": prompt.system}] if prompt.system else []
    messages += [_message(message, sender) for message in prompt.messages]
    newer = spec.provider == "azure" or origin.host.endswith(_OPENAI_HOSTS) or _NEWER_MODEL.match(spec.model)
    body = {
        "model": spec.model,
        "messages": messages,
        "max_completion_tokens" if newer else "max_tokens": spec.max_output_tokens,
    }
    if spec.temperature is not None:
        body["temperature"] = spec.temperature
    if spec.stream:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    if prompt.tools:
        body["tools"] = [
            {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.input}}
            for t in prompt.tools
        ]
    if prompt.output_schema is not None:
        schema = {"name": "output", "schema": prompt.output_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


def _message(message: Message, sender: str) -> dict[str, Any]:
    if isinstance(message, User):
        return {"role": "user", "content": message.text}
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    sent = own_echo(message.echo, sender) | {"role": "assistant", "content": message.text}
    if message.calls:
        sent |= {"content": message.text or None, "tool_calls": [_call(call, sender) for call in message.calls]}
    return sent


def _call(call: ToolCall, sender: str) -> dict[str, Any]:
    # Servers parse earlier arguments for their chat template, and refuse the whole request over broken ones.
    function = {"name": call.name, "arguments": call.arguments if is_object(call.arguments) else "{}"}
    return own_echo(call.echo, sender) | {"id": call.id, "type": "function", "function": function}


def _read(response: http.Response, draft: Draft, origin: Origin, spec: ModelSpec) -> bool:
    """Fill the draft, and say whether the answer reached its end."""
    if not transport.is_stream(response, spec):
        _add(draft, response.read(), origin)
        return True
    try:
        for name, data in sse.events(response.chunks()):
            data = data.strip()
            if data == b"[DONE]":
                return True
            if name == b"error":
                with suppress(ModelError):
                    _add(draft, data, origin)
                draft.error = draft.error or reported(data.decode(errors="replace")) or "error"
            elif data and name != b"ping":
                _add(draft, data, origin)
    except (http.Unreachable, http.TimedOut):
        # After the finish reason or an error, only the usage can still be missing.
        if not (draft.reason or draft.error):
            raise
    return bool(draft.reason)


def _add(draft: Draft, data: bytes, origin: Origin) -> None:
    try:
        draft.add(decode(data))
    except Unusable as error:
        raise ModelError(
            f"{origin} sent something other than a chat completion ({error}). Check that it is OpenAI-compatible.",
            transient=draft.begun and error.garbled,  # a stream cut inside an event
            billable=True,
            usage=draft.usage,
        ) from None


def _reply(draft: Draft, spec: ModelSpec, prompt: Prompt, origin: Origin) -> Reply:
    taken = {call.id for earlier in prompt.messages if isinstance(earlier, Assistant) for call in earlier.calls}
    message = draft.close(taken)
    for echo in (message.echo, *(call.echo for call in message.calls)):
        if echo:
            echo[SENDER] = str(origin)
    usage = draft.usage or estimate(spec, prompt, message)
    return Reply(message, draft.finish, usage, storable(draft.model[:MAX_NAME_LENGTH]) or spec.model)
