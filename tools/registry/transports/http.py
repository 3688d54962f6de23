import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

import msgspec
from django.utils.translation import gettext as _

from reins.core import http
from reins.core.errors import Problem
from reins.core.masking import find
from tools.registry.transports.base import PLACEHOLDER, Answer, HeaderName, HeaderValue, Sending, Transport
from tools.registry.transports.http_body import Body, format_of
from tools.registry.transports.http_parameters import (
    STYLES,
    TOKEN,
    Parameter,
    escaped,
    header_key,
    is_reserved,
    plain_query,
)

if TYPE_CHECKING:
    from tools.registry.spec import ToolSpec

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class Http(Transport):
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
    url: Annotated[str, msgspec.Meta(max_length=2000)]
    headers: dict[HeaderName, HeaderValue] = {}
    parameters: dict[str, Parameter] = {}  # by argument
    body: Body | None = None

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
        yield from self._parameter_problems(tool)
        yield from self._body_problems(tool)

    def _parameter_problems(self, tool: "ToolSpec") -> Iterator[Problem]:
        auth, in_url = tool.auth, PLACEHOLDER.findall(self.url)
        key = auth if auth and auth.type == "api_key" else None
        own = (*self.headers, tool.idempotency and tool.idempotency.header, key and not key.query and key.header)
        own_headers = {header_key(name) for name in own if name}
        for argument, parameter in self.parameters.items():
            field, name, place = f"http.parameters.{argument}", parameter.name or argument, parameter.location
            if argument not in tool.input.get("properties", ()):
                yield Problem(field, _("This must be a property of `input`."))
            elif (place == "path") != (argument in in_url):
                yield Problem(f"{field}.in", _("An argument is in the `path` exactly when the URL names it."))
            elif parameter.style and parameter.style not in STYLES[place]:
                yield Problem(f"{field}.style", _("This style has no meaning in the %(place)s.") % {"place": place})
            elif place in ("header", "cookie") and not TOKEN.fullmatch(name):
                yield Problem(field, _("A %(place)s cannot have this name.") % {"place": place})
            elif (place == "header" and (is_reserved(name) or header_key(name) in own_headers)) or (
                place == "query" and key and name == key.query
            ):
                yield Problem(field, _("An argument cannot set %(name)s.") % {"name": name})
            elif place == "body" and (self._body is None or self._body.argument):
                yield Problem(f"{field}.in", _("This request has no body made of fields."))

    def _body_problems(self, tool: "ToolSpec") -> Iterator[Problem]:
        if self.body is None:
            return
        whole, kind = self.body.argument, format_of(self.body.media_type)
        if whole is None and kind == "text":
            yield Problem("http.body.argument", _("Name the argument that holds the text."))
        if whole is None:
            return
        if whole not in tool.input.get("properties", ()) or whole in self.parameters:
            yield Problem("http.body.argument", _("This must be a property of `input` that goes nowhere else."))
        if tool.idempotency and tool.idempotency.field and kind == "text":
            yield Problem("idempotency.field", _("A text body has no fields. Use a header."))

    @property
    def _body(self) -> Body | None:
        return self.body or (None if self.method in ("GET", "HEAD") else Body())

    def _in_path(self, argument: str, value: Any) -> str:
        parameter = self.parameters.get(argument)
        return parameter.in_path(parameter.name or argument, value) if parameter else escaped(value)

    def argument_problems(self, arguments: dict[str, Any]) -> Iterator[Problem]:
        for name in PLACEHOLDER.findall(self.url):
            # Escaping is no help here: some servers decode a path before they resolve it.
            text = unquote(self._in_path(name, arguments[name]))
            if text == "" or {".", ".."} & set(text.replace("\\", "/").split("/")):
                yield Problem(name, "This cannot be empty or contain a `.` or `..` segment.")
        for name, parameter in self.parameters.items():
            if parameter.location == "header" and _CONTROL.search(parameter.in_header(arguments.get(name))):
                yield Problem(name, "This cannot contain a line break or another control character.")
        body = self.body
        has_fields = body and format_of(body.media_type) in ("form", "multipart")
        if has_fields and body and body.argument and not isinstance(arguments.get(body.argument, {}), dict):
            yield Problem(body.argument, "This must be an object.")

    def _request(self, sending: Sending) -> tuple[str, dict[str, str], bytes | None]:
        arguments, idempotency, body = sending.arguments, sending.tool.idempotency, self._body
        url = PLACEHOLDER.sub(lambda match: self._in_path(match[1], arguments[match[1]]), sending.address)
        placed = {*PLACEHOLDER.findall(self.url), *self.parameters, body and body.argument}
        rest = {name: value for name, value in arguments.items() if name not in placed}
        headers: dict[str, str] = {}
        query: list[tuple[str, str]] = []
        cookies: list[tuple[str, str]] = []
        for argument, parameter in self.parameters.items():
            name, value = parameter.name or argument, arguments.get(argument)
            if parameter.location == "body" and argument in arguments:
                rest[name] = value
            elif parameter.location == "header" and value is not None:
                headers[name.title()] = parameter.in_header(value)
            elif parameter.location in ("query", "cookie"):
                (query if parameter.location == "query" else cookies).extend(parameter.encoded(name, value))

        key = {idempotency.field: sending.caller.key} if idempotency and idempotency.field else {}
        content, own_query = None, sending.query if body else key | sending.query
        if body and not body.argument:
            if rest or key or not body.optional:
                content, headers["Content-Type"] = body.encode(rest | key)
        else:
            query += (pair for name, value in rest.items() for pair in plain_query(name, value))
        if body and body.argument and (body.argument in arguments or key):
            whole = arguments.get(body.argument, {})
            if key and not isinstance(whole, dict):
                raise http.HttpError("The idempotency key is a field, so the body must be an object.", sent=False)
            content, headers["Content-Type"] = body.encode(whole | key if key else whole)

        # An exploded object chooses its own names, so what the platform sends is protected here too.
        url, _mark, fixed = url.partition("?")
        taken = {*own_query, *(unquote(pair.partition("=")[0]) for pair in fixed.split("&") if self.parameters)}
        own = (text for name, value in own_query.items() for _name, text in plain_query(name, value))
        pairs = filter(None, [fixed, *(text for name, text in query if name not in taken), *own])
        headers["Accept"] = "application/json"
        headers |= {name.title(): value for name, value in (self.headers | sending.headers).items()}
        if idempotency and idempotency.header:
            headers[idempotency.header.title()] = sending.caller.key
        if cookies:
            own_cookies = [each.strip() for each in headers.get("Cookie", "").split(";") if each]
            taken = {each.partition("=")[0] for each in own_cookies}
            headers["Cookie"] = "; ".join([*own_cookies, *(text for name, text in cookies if name not in taken)])
        return f"{url}?{'&'.join(pairs)}".removesuffix("?"), headers, content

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
