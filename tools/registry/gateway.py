"""From checked arguments to one call, over any transport."""

import base64
from http import HTTPStatus
from typing import Any
from uuid import UUID

from reins.core.errors import Invalid
from reins.core.http import Abort
from reins.core.masking import scrub
from reins.core.schemas import Schema
from reins.core.text import storable
from tenants.secrets.access import values_for
from tenants.support import egress
from tools.credentials.spec import Auth
from tools.llm.messages import ToolOffer
from tools.registry.models import ToolVersion
from tools.registry.transports.base import Answer, Caller, Sending

MAX_RESULT_CHARACTERS = 50_000


def _credential(auth: Auth, secret: str) -> dict[str, str]:
    if auth.type == "api_key":
        return {auth.header: secret}
    if auth.type == "basic":
        return {"Authorization": f"Basic {base64.b64encode(secret.encode()).decode()}"}
    return {"Authorization": f"Bearer {secret}"}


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
        # Undeclared arguments would reach the service unchecked, so they pass only if the schema says so.
        self._schema = Schema({"unevaluatedProperties": False, **spec.input})

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments to send, or `Invalid` with what should be corrected."""
        filled: dict[str, Any] = self._schema.with_defaults(arguments)
        if problems := self._schema.problems(filled) or list(self.spec.transport.argument_problems(filled)):
            raise Invalid(*problems)
        return filled

    def call(self, arguments: dict[str, Any], caller: Caller, *, timeout: float | None, abort: Abort) -> Answer:
        """Raises `HttpError` or `SecretUnavailable`."""
        spec, auth = self.spec, self.spec.auth
        address, secrets = spec.transport.address(None), []
        if auth:
            secrets = values_for(
                caller.tenant_id, auth.secret, caller.environment, address, since=caller.since, epoch=caller.epoch
            )
        allow = egress.allowed(caller.tenant_id, caller.epoch)
        for secret in secrets or [""]:
            headers = _credential(auth, secret) if auth else {}
            sending = Sending(spec, arguments, caller, address, timeout or spec.timeout_s, abort, allow, headers)
            answer = spec.transport.send(sending)
            # A service that has not yet learnt of a rotation refuses before acting, so the old value is safe to try.
            if answer.status != HTTPStatus.UNAUTHORIZED:
                break
        text = storable(scrub(answer.text, secrets))
        if len(text) > MAX_RESULT_CHARACTERS:
            text = f"{text[:MAX_RESULT_CHARACTERS]}\n[Cut short: the whole result has {len(text)} characters.]"
        return Answer(answer.status, text, answer.retry_after)
