"""From checked arguments to one call, over any transport."""

from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import quote
from uuid import UUID

import msgspec

from reins.core import http
from reins.core.documents import load_json
from reins.core.errors import Invalid, Refusal
from reins.core.http import Abort
from reins.core.masking import scrub
from reins.core.masking.found import HIDDEN
from reins.core.schemas import Schema
from reins.core.templating import TemplateFault, holds
from reins.core.text import storable
from tenants.support import egress
from tools.credentials import signing
from tools.credentials.delegated import NotConnected
from tools.credentials.presenting import Credential, present
from tools.credentials.services import audience_of
from tools.llm.messages import ToolOffer
from tools.mcp import drift
from tools.mcp.client import SessionEnded
from tools.registry.models import ToolVersion
from tools.registry.spec import Result
from tools.registry.transports.base import PLACEHOLDER, Answer, Caller, Line, Refused, Sending, with_query
from tools.registry.trimming import tree_of, trim


class PinnedTool:
    """A tool version, ready to be called from any thread."""

    def __init__(self, version: ToolVersion) -> None:
        self.version_id: UUID = version.pk
        self.tool_id: UUID = version.resource_id
        self.name: str = version.resource.name
        self.reference = str(version)
        self.hash = version.hash
        self.spec = spec = version.spec
        self.offer = ToolOffer(self.name, spec.description, spec.offered_input)
        self._version = version
        # Undeclared arguments would reach the service unchecked, so they pass only if the schema says so.
        self._schema = Schema({"unevaluatedProperties": False, **spec.input})
        self._result = spec.result or Result()
        self._fields = tree_of(self._result.fields)

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments to send, or `Invalid` with what should be corrected."""
        filled: dict[str, Any] = self._schema.with_defaults(arguments)
        if problems := self._schema.problems(filled) or list(self.spec.transport.argument_problems(filled)):
            raise Invalid(*problems)
        return filled

    def call(self, arguments: dict[str, Any], caller: Caller, *, timeout: float | None, abort: Abort) -> Answer:
        """Raises `HttpError` or `SecretUnavailable`."""
        spec = self.spec
        line = Line(caller, timeout or spec.timeout_s, abort, egress.allowed(caller.tenant_id, caller.epoch))
        address, secret = spec.address_in(caller.environment), spec.secret_in(caller.environment, caller.agent)
        signed = {} if spec.email else self._signed(caller, address, arguments)
        try:
            if spec.remote_version:
                drift.look(self._version, line)
            answer = present(spec.auth, secret, address, line, partial(self._send, arguments, address, signed, line))
        except NotConnected as missing:
            return Answer(HTTPStatus.UNAUTHORIZED, str(missing))
        except Refused as refusal:
            if refusal.status not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise
            answer = Answer(refusal.status, str(refusal))

        def clean(text: str) -> str:
            # Not through `scrub`, whose search for encoded forms would cost every call more than signing does.
            for token in signed.values():
                text = text.replace(token, HIDDEN)
            return storable(scrub(text, set(line.secrets)))

        # An error has a shape of its own, and the model needs it to correct itself.
        fields = self._fields if answer.status < 300 else {}
        text = trim(answer.text, fields, self._result.max_characters, clean)
        return Answer(int(answer.status), text, answer.retry_after)

    def _signed(self, caller: Caller, address: str, arguments: dict[str, Any]) -> dict[str, str]:
        return {signing.HEADER: signing.sign(caller, audience_of(address), self.reference, arguments)}

    def _send(
        self, arguments: dict[str, Any], address: str, signed: dict[str, str], line: Line, credential: Credential
    ) -> Answer:
        def once() -> Answer:
            if self.spec.mcp:
                drift.check(self._version, credential, line)
            carried = credential.headers | signed, credential.query, credential.login
            sending = Sending(self.spec, arguments, line.caller, address, line.left(), line.abort, line.allow, *carried)
            return self.spec.transport.send(sending)

        try:
            answer = once()
        except SessionEnded:
            # A server that has restarted may have changed, so it is looked at again too.
            answer = once()
        if answer.status == HTTPStatus.UNAUTHORIZED:
            raise Refused(answer.status, answer.text)
        return answer

    def query_status(self, arguments: dict[str, Any], caller: Caller, *, abort: Abort) -> bool | None:
        """True if the service confirms that the write happened, and None if it cannot be asked. Never raises.

        False proves nothing: the write may yet arrive.
        """
        spec, query = self.spec, self.spec.status_query
        if query is None:
            return None
        line = Line(caller, spec.timeout_s, abort, egress.allowed(caller.tenant_id, caller.epoch))
        values = {**arguments, "idempotency_key": caller.key}

        def ask(url: str, credential: Credential) -> bool:
            headers = {"Accept": "application/json", **credential.headers, **self._signed(caller, url, arguments)}
            url = with_query(url, credential.query)
            with http.request("GET", url, headers=headers, timeout=line.left(), abort=abort, allow=line.allow) as got:
                if got.status >= 300:
                    raise Refused(got.status, "")
                result: Any = got.text()
            with suppress(Refusal):
                result = load_json(result.encode())
            context = {"result": result, "status": got.status, "arguments": arguments, "idempotency_key": caller.key}
            return holds(query.when, context)

        try:
            url = PLACEHOLDER.sub(
                lambda name: _segment(values.get(name[1])), spec.moved_to(caller.environment, query.url)
            )
            return present(spec.auth, spec.secret_in(caller.environment, caller.agent), url, line, partial(ask, url))
        except (http.HttpError, Refusal, TemplateFault, ValueError):
            return False


def _segment(value: Any) -> str:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if value in (None, "") or {".", ".."} & set(text.replace("\\", "/").split("/")):
        raise Invalid.at("", "This would ask about something else.")
    return quote(text, safe="")
