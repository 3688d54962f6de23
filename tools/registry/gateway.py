"""From a model's arguments to one HTTP request."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode
from uuid import UUID

import msgspec

from reins.core import http
from reins.core.documents import load_json
from reins.core.errors import Invalid, Problem
from reins.core.masking import scrub
from reins.core.schemas import Schema
from reins.core.text import storable
from tools.llm.messages import ToolOffer
from tools.registry.models import ToolVersion
from tools.registry.spec import PLACEHOLDER, Auth

MAX_RESULT_CHARACTERS = 50_000


@dataclass(frozen=True)
class Answer:
    status: int
    text: str
    retry_after: float | None = None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _credential(auth: Auth, secret: str) -> dict[str, str]:
    if auth.type == "api_key":
        return {auth.header: secret}
    if auth.type == "basic":
        return {"Authorization": f"Basic {base64.b64encode(secret.encode()).decode()}"}
    return {"Authorization": f"Bearer {secret}"}


class HttpTool:
    """A tool version, ready to be called from any thread."""

    def __init__(self, version: ToolVersion) -> None:
        self.version_id: UUID = version.pk
        self.name: str = version.resource.name
        self.reference = str(version)
        self.hash = version.hash
        self.spec = spec = version.spec
        self.offer = ToolOffer(self.name, spec.description, spec.input)
        # Undeclared arguments would reach the service unchecked, so they pass only if the schema says so.
        self._schema = Schema({"unevaluatedProperties": False, **spec.input})
        self._in_url: list[str] = PLACEHOLDER.findall(spec.http.url)

    def checked(self, written: str) -> dict[str, Any]:
        """The arguments to send, or `Invalid` with what the model should correct."""
        arguments = load_json(written)
        if not isinstance(arguments, dict):
            raise Invalid.at("", "The arguments must be a JSON object.")
        filled: dict[str, Any] = self._schema.with_defaults(arguments)
        problems = self._schema.problems(filled) or [
            Problem(name, "This cannot be empty or contain a `.` or `..` segment.")
            for name in self._in_url
            # Escaping is no help here: some servers decode a path before they resolve it.
            if filled[name] == "" or {".", ".."} & set(_as_text(filled[name]).replace("\\", "/").split("/"))
        ]
        if problems:
            raise Invalid(*problems)
        return filled

    def _request(self, arguments: dict[str, Any], key: str) -> tuple[str, dict[str, str], bytes | None]:
        spec = self.spec
        url = PLACEHOLDER.sub(lambda match: quote(_as_text(arguments[match[1]]), safe=""), spec.http.url)
        rest = {name: value for name, value in arguments.items() if name not in self._in_url}
        headers = {"Accept": "application/json", **spec.http.headers}
        if spec.idempotency and spec.idempotency.header:
            headers[spec.idempotency.header] = key
        if spec.idempotency and spec.idempotency.field:
            rest[spec.idempotency.field] = key
        if spec.http.method not in ("GET", "HEAD"):
            return url, {"Content-Type": "application/json", **headers}, msgspec.json.encode(rest)
        pairs = [
            (name, _as_text(item))
            for name, value in rest.items()
            for item in (value if isinstance(value, list) else [value])
            if item is not None
        ]
        query = ("&" if "?" in url else "?") + urlencode(pairs, quote_via=quote) if pairs else ""
        return url + query, headers, None

    def call(self, arguments: dict[str, Any], *, key: str, secrets: Sequence[str], abort: http.Abort) -> Answer:
        """`secrets` has the credential's current value first. Raises `http.HttpError`."""
        url, headers, body = self._request(arguments, key)
        for secret in secrets or [""]:
            credential = _credential(self.spec.auth, secret) if self.spec.auth else {}
            answer = self._send(url, headers | credential, body, abort)
            # A service that has not yet learnt of a rotation refuses before acting, so the old value is safe to try.
            if answer.status != HTTPStatus.UNAUTHORIZED:
                break
        text = storable(scrub(answer.text, secrets))
        if len(text) > MAX_RESULT_CHARACTERS:
            text = f"{text[:MAX_RESULT_CHARACTERS]}\n[Cut short: the whole result has {len(text)} characters.]"
        return Answer(answer.status, text, answer.retry_after)

    def _send(self, url: str, headers: dict[str, str], body: bytes | None, abort: http.Abort) -> Answer:
        spec = self.spec
        with http.request(
            spec.http.method,
            url,
            headers=headers,
            body=body,
            timeout=spec.timeout_s,
            abort=abort,
            repeatable=not spec.writes,
        ) as response:
            try:
                return Answer(response.status, response.text(), response.retry_after)
            except http.HttpError as error:
                # The status already says whether a write happened. Asking again would not mend a size, either.
                if spec.writes or isinstance(error, http.AnswerTooLarge):
                    return Answer(response.status, f"[The answer could not be read: {error}]")
                raise
