"""What calls to every provider share: one POST, and failures put in words that a builder can act on."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import msgspec

from reins.core import http
from reins.core.documents import load_json
from reins.core.errors import Refusal
from reins.core.http.urls import Origin, split_url
from reins.core.masking import mask, scrub
from reins.core.text import storable, storable_json
from tools.llm.messages import ModelError, Usage
from tools.llm.spec import ModelSpec

# With a second more for each token allowed, so that only a stream which merely keeps itself alive meets it.
DEADLINE_SECONDS = 900
_ANTHROPIC_VERSION = "2026-10-21"
_ANTHROPIC_VERSION_WITH_TEMPERATURE = "2023-06-01"  # the later one refuses any temperature
_BASE_ANSWER_BYTES = 10_000_000
_BYTES_PER_STREAMED_TOKEN = 600  # each comes in an envelope of its own
_QUOTED_CHARACTERS = 500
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
SENDER = "_from"


def _headers(spec: ModelSpec, key: str) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    if spec.provider == "anthropic":
        version = _ANTHROPIC_VERSION if spec.temperature is None else _ANTHROPIC_VERSION_WITH_TEMPERATURE
        headers["anthropic-version"] = version
    if key and spec.provider == "azure":
        headers["api-key"] = key
    elif key:
        headers["Authorization"] = f"Bearer {key}"
        if spec.provider == "anthropic":  # servers that copy its protocol may know only this older header
            headers["x-api-key"] = key
    return headers


def _url(spec: ModelSpec, path: str) -> str:
    base, mark, query = spec.base_url.partition("#")[0].partition("?")
    base = base.rstrip("/").removesuffix(path)
    if spec.provider == "anthropic":  # whose own base URL is written without it
        base = base.removesuffix("/v1") + "/v1"
    return f"{base}{path}{mark}{query}"


@contextmanager
def post(
    spec: ModelSpec,
    path: str,
    body: dict[str, Any],
    *,
    key: str,
    abort: http.Abort | None,
    allow: Sequence[str],
    usage: Callable[[], Usage | None] = lambda: None,
    extra_bytes: int = 0,
) -> Iterator[http.Response]:
    """A successful answer, to be read in the block. `usage` tells what had been counted when the call broke off."""
    origin = split_url(spec.base_url)[0]
    try:
        with http.request(
            "POST",
            _url(spec, path),
            headers=_headers(spec, key),
            body=_encode(body),
            timeout=DEADLINE_SECONDS + spec.max_output_tokens,
            idle_timeout=spec.timeout_s,
            abort=abort,
            max_bytes=_BASE_ANSWER_BYTES + _BYTES_PER_STREAMED_TOKEN * spec.max_output_tokens + extra_bytes,
            allow=allow,
        ) as response:
            if response.status >= 300:
                raise _refusal(response, origin, key)
            if "html" in response.headers.get("content-type", "").lower():
                raise ModelError(f"{origin} answered with a web page. {_ADVICE[405]}")
            yield response
    except http.HttpError as error:
        raise ModelError(str(error), transient=error.transient, billable=error.sent, usage=usage()) from None


def is_stream(response: http.Response, spec: ModelSpec) -> bool:
    """Some servers ignore `stream`."""
    kind = response.headers.get("content-type", "").lower()
    return "event-stream" in kind or (spec.stream and "json" not in kind)


def cut_short(origin: Origin, usage: Usage | None) -> ModelError:
    message = f"{origin} ended its answer before the model had finished. Check the server's logs."
    return ModelError(message, transient=True, billable=True, usage=usage)


def own_echo(echo: dict[str, Any], sender: str) -> dict[str, Any]:
    fields = echo.copy()
    return fields if fields.pop(SENDER, sender) == sender else {}


def _encode(body: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:
        return msgspec.json.encode(storable_json(body))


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
        " ".join(filter(None, [f"{origin} answered {status}.", advice, _quote(reported(text), key)])),
        transient=_is_transient(status) and not no_quota,
        billable=status in (504, 524),  # a proxy gave up, while the model may have worked on
        retry_after=response.retry_after,
        status=status,
    )


def failure(error: Any, usage: Usage | None, origin: Origin, key: str) -> ModelError:
    """An error inside an answer whose status was 200."""
    fields = error if isinstance(error, dict) else {}
    codes = [str(fields.get(name)) for name in ("status_code", "code", "status")]
    status = next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), None)
    transient = _is_transient(status) if status else "invalid" not in str(fields.get("type"))
    return ModelError(
        f"{origin} failed while answering. {_quote(error, key)}".strip(),
        transient=transient and not _NO_QUOTA.search(str(error)),
        billable=True,
        usage=usage,
    )


def _is_transient(status: int) -> bool:
    return status in (408, 429) or status >= 500


def reported(text: str) -> Any:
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
