"""Chat completions from any OpenAI-compatible server."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from reins.core import http
from reins.core.documents import load_json
from reins.core.errors import Problem, Refusal
from reins.core.http.urls import Origin, split_url
from reins.core.masking import mask, scrub
from reins.core.text import storable, storable_json
from tools.llm import sse
from tools.llm.messages import Assistant, Message, ModelError, Prompt, Reply, ToolCall, ToolResult, User
from tools.llm.openai_reply import MAX_NAME_LENGTH, Draft, is_object
from tools.llm.openai_wire import Unusable, decode
from tools.llm.pricing import estimate
from tools.llm.spec import ModelSpec

DEADLINE_SECONDS = 900
_BASE_ANSWER_BYTES = 10_000_000
_BYTES_PER_STREAMED_TOKEN = 600  # each comes in an envelope of its own
_QUOTED_CHARACTERS = 500

# OpenAI's newer models refuse `max_tokens`, while Ollama and others ignore `max_completion_tokens`.
_OPENAI_HOSTS = ("api.openai.com", ".openai.azure.com")
_NEWER_MODEL = re.compile(r"(o\d|gpt-([5-9]|\d\d(?!-turbo)))\b")
_NO_QUOTA = re.compile(r"insufficient[_ ](quota|balance|credits)|exceeded_current_quota|billing_hard_limit", re.I)
_ADVICE = {
    401: "Check the model's secret.",
    403: "Check that the model's secret may use this model.",
    404: "Check the model's name, and its base_url, which usually ends in /v1.",
    405: "Check the model's base_url, which usually ends in /v1.",
    413: "Shorten the prompt, the history or the tools' results.",
    429: "The provider is limiting the rate of calls.",
}
# An echo notes who sent it, because a fallback model's server may refuse another's fields.
_SENDER = "_from"


def check(spec: ModelSpec) -> list[Problem]:
    problems = []
    if not spec.base_url:
        problems.append(Problem("base_url", "This field is required, for example https://api.openai.com/v1."))
    else:
        try:
            http.check_url(spec.base_url)
        except ValueError as error:
            problems.append(Problem("base_url", str(error)))
    if not spec.model.strip():
        problems.append(Problem("model", "This field is required: the provider's name for the model."))
    if spec.script:
        problems.append(Problem("script", "Only `provider: scripted` follows a script."))
    return problems


def complete(
    spec: ModelSpec,
    prompt: Prompt,
    *,
    api_key: str | None,
    on_text: Callable[[str], None] | None,
    abort: http.Abort | None,
    allow: Sequence[str],
) -> Reply:
    if problems := check(spec):
        raise ModelError(f"The model cannot be called. {problems[0]}")
    origin = split_url(spec.base_url)[0]
    base, mark, query = spec.base_url.partition("#")[0].partition("?")
    key = (api_key or "").strip()
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    if key:
        headers["Authorization"] = f"Bearer {key}"

    draft = Draft(on_text)
    try:
        with http.request(
            "POST",
            f"{base.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}",
            headers=headers,
            body=_encode(_body(spec, prompt, origin)),
            timeout=DEADLINE_SECONDS,
            idle_timeout=spec.timeout_s,
            abort=abort,
            max_bytes=_BASE_ANSWER_BYTES + _BYTES_PER_STREAMED_TOKEN * spec.max_output_tokens,
            allow=allow,
        ) as response:
            if response.status >= 300:
                raise _refusal(response, origin, key)
            ended = _read(response, draft, origin, stream=spec.stream)
    except http.HttpError as error:
        raise ModelError(str(error), transient=error.transient, billable=error.sent, usage=draft.usage) from None
    if draft.error or draft.reason in ("error", "insufficient_system_resource"):
        raise _failure(draft, origin, key)
    if not (ended and draft.begun):
        message = f"{origin} ended its answer before the model had finished. Check the server's logs."
        raise ModelError(message, transient=True, billable=True, usage=draft.usage)
    return _reply(draft, spec, prompt, origin)


def _body(spec: ModelSpec, prompt: Prompt, origin: Origin) -> dict[str, Any]:
    sender = str(origin)
    messages = [{"role": "system", "content": prompt.system}] if prompt.system else []
    messages += [_message(message, sender) for message in prompt.messages]
    newer = origin.host.endswith(_OPENAI_HOSTS) or _NEWER_MODEL.match(spec.model)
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
    sent = _echo(message.echo, sender) | {"role": "assistant", "content": message.text}
    if message.calls:
        sent |= {"content": message.text or None, "tool_calls": [_call(call, sender) for call in message.calls]}
    return sent


def _call(call: ToolCall, sender: str) -> dict[str, Any]:
    # Servers parse earlier arguments for their chat template, and refuse the whole request over broken ones.
    function = {"name": call.name, "arguments": call.arguments if is_object(call.arguments) else "{}"}
    return _echo(call.echo, sender) | {"id": call.id, "type": "function", "function": function}


def _echo(echo: dict[str, Any], sender: str) -> dict[str, Any]:
    fields = echo.copy()
    return fields if fields.pop(_SENDER, sender) == sender else {}


def _encode(body: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:
        return msgspec.json.encode(storable_json(body))


def _read(response: http.Response, draft: Draft, origin: Origin, *, stream: bool) -> bool:
    """Fill the draft, and say whether the answer reached its end. Some servers ignore `stream`."""
    kind = response.headers.get("content-type", "").lower()
    if "html" in kind:
        raise ModelError(f"{origin} answered with a web page. {_ADVICE[405]}")
    if not ("event-stream" in kind or (stream and "json" not in kind)):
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
                draft.error = draft.error or _reported(data.decode(errors="replace")) or "error"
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
            echo[_SENDER] = str(origin)
    usage = draft.usage or estimate(spec, prompt, message)
    return Reply(message, draft.finish, usage, storable(draft.model[:MAX_NAME_LENGTH]) or spec.model)


def _refusal(response: http.Response, origin: Origin, key: str) -> ModelError:
    status, text = response.status, ""
    with suppress(http.HttpError):  # the status says enough
        text = "" if "html" in response.headers.get("content-type", "") else response.text()
    no_quota = status == 402 or bool(_NO_QUOTA.search(text))
    if no_quota:
        advice = "The account at the provider has run out of credit or quota."
    elif status < 400:
        advice = "Set the model's base_url to the address that it redirects to."
    else:
        advice = _ADVICE.get(status, "")
    return ModelError(
        " ".join(filter(None, [f"{origin} answered {status}.", advice, _quote(_reported(text), key)])),
        transient=_is_transient(status) and not no_quota,
        billable=status in (504, 524),  # a proxy gave up, while the model may have worked on
        retry_after=response.retry_after,
    )


def _failure(draft: Draft, origin: Origin, key: str) -> ModelError:
    """An error inside an answer whose status was 200."""
    error = draft.error or draft.reason
    fields = error if isinstance(error, dict) else {}
    codes = [str(fields.get(name)) for name in ("status_code", "code", "status")]
    status = next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), None)
    transient = _is_transient(status) if status else "invalid" not in str(fields.get("type"))
    return ModelError(
        f"{origin} failed while answering. {_quote(error, key)}".strip(),
        transient=transient and not _NO_QUOTA.search(str(error)),
        billable=True,
        usage=draft.usage,
    )


def _is_transient(status: int) -> bool:
    return status in (408, 429) or status >= 500


def _reported(text: str) -> Any:
    try:
        return load_json(text)
    except Refusal:
        return text


def _quote(error: Any, key: str) -> str:
    """The provider's own words, which may repeat the key or what the user wrote."""
    while isinstance(error, list | dict) and error:
        inner = error[0] if isinstance(error, list) else error.get("error") or error.get("detail")
        if isinstance(error, dict) and (isinstance(error.get("message"), str) or not inner):
            error = error.get("message") or json.dumps(error, ensure_ascii=False)
            break
        error = inner
    if not error:
        return ""
    words = scrub(storable(str(error)), [key] if key else [])
    return "It said: " + " ".join(mask(words[: 4 * _QUOTED_CHARACTERS]).split())[:_QUOTED_CHARACTERS]
