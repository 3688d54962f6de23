import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from django.utils.translation import gettext as _

from reins.core import http
from reins.core.errors import Problem
from reins.core.masking import find
from tools.registry.transports.base import Answer, HeaderName, HeaderValue, Sending, Transport

if TYPE_CHECKING:
    from tools.registry.spec import ToolSpec

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


class Http(Transport):
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
    url: Annotated[str, msgspec.Meta(max_length=2000)]
    headers: dict[HeaderName, HeaderValue] = {}

    def address(self, base_url: str | None) -> str:
        """A base replaces the scheme, host and port, and its path comes before the tool's own."""
        if base_url is None:
            return self.url
        return base_url.rstrip("/") + urlsplit(self.url)._replace(scheme="", netloc="").geturl()

    def problems(self, tool: "ToolSpec") -> Iterator[Problem]:
        try:
            if PLACEHOLDER.search(urlsplit(self.url).netloc):
                raise ValueError(_("The host cannot be an argument: the model would choose where calls go."))
            http.check_url(PLACEHOLDER.sub("x", self.url))
        except ValueError as error:
            yield Problem("http.url", str(error))
        for name in PLACEHOLDER.findall(self.url):
            if name not in tool.input.get("required", ()):
                yield Problem("http.url", _("{%(name)s} must be a required property of `input`.") % {"name": name})
        if tool.effect == "read" and self.method in ("PUT", "PATCH", "DELETE"):
            yield Problem("effect", _("%(method)s changes things, so it is a write.") % {"method": self.method})
        written = "\n".join([PLACEHOLDER.sub("", self.url), *map(": ".join, self.headers.items())])
        if any(found.kind == "credential" for found in find(written)):
            yield Problem("http", _("This holds a credential. Store it as a secret and name it under `auth`."))

    def argument_problems(self, arguments: dict[str, Any]) -> Iterator[Problem]:
        for name in PLACEHOLDER.findall(self.url):
            # Escaping is no help here: some servers decode a path before they resolve it.
            if arguments[name] == "" or {".", ".."} & set(_as_text(arguments[name]).replace("\\", "/").split("/")):
                yield Problem(name, "This cannot be empty or contain a `.` or `..` segment.")

    def _request(self, sending: Sending) -> tuple[str, dict[str, str], bytes | None]:
        arguments, idempotency = sending.arguments, sending.tool.idempotency
        url = PLACEHOLDER.sub(lambda match: quote(_as_text(arguments[match[1]]), safe=""), sending.address)
        in_url = PLACEHOLDER.findall(self.url)
        rest = {name: value for name, value in arguments.items() if name not in in_url}
        headers = {"Accept": "application/json", **self.headers, **sending.headers}
        if idempotency and idempotency.header:
            headers[idempotency.header] = sending.caller.key
        if idempotency and idempotency.field:
            rest[idempotency.field] = sending.caller.key
        body = None
        if self.method not in ("GET", "HEAD"):
            headers, body, rest = {"Content-Type": "application/json", **headers}, msgspec.json.encode(rest), {}
        pairs = [
            (name, _as_text(item))
            for name, value in (rest | sending.query).items()
            for item in (value if isinstance(value, list) else [value])
            if item is not None
        ]
        return url + (("&" if "?" in url else "?") + urlencode(pairs, quote_via=quote) if pairs else ""), headers, body

    def send(self, sending: Sending) -> Answer:
        url, headers, body = self._request(sending)
        writes = sending.tool.writes
        with http.request(
            self.method,
            url,
            headers=headers,
            body=body,
            timeout=sending.timeout,
            abort=sending.abort,
            repeatable=not writes,
            allow=sending.allow,
        ) as response:
            try:
                return Answer(response.status, response.text(), response.retry_after)
            except http.HttpError as error:
                # The status already says whether a write happened. Asking again would not mend a size, either.
                if writes or isinstance(error, http.AnswerTooLarge):
                    return Answer(response.status, f"[The answer could not be read: {error}]")
                raise
