from collections.abc import Iterator
from http import HTTPStatus
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from django.utils.translation import gettext as _

from reins.core.errors import Problem
from tools.credentials.signing import HEADER
from tools.mcp.client import Client, Status
from tools.registry.transports.base import Answer, Line, Sending, Transport, Url, url_problems, with_query

if TYPE_CHECKING:
    from tools.registry.spec import ToolSpec

# With these JSON-RPC errors the tool did not run. After any other, it may have.
_NOT_RUN = (-32700, -32600, -32601, -32602)


class Mcp(Transport):
    url: Url
    tool: Annotated[str, msgspec.Meta(min_length=1, max_length=500)]  # as the server names it
    definition: dict[str, Any]  # as the server listed it
    server_version: Annotated[str, msgspec.Meta(max_length=200)] | None = None

    def address(self, base_url: str | None) -> str:
        """A server has one endpoint, so an environment gives the whole of it."""
        return base_url or self.url

    def problems(self, tool: "ToolSpec") -> Iterator[Problem]:
        yield from url_problems("mcp.url", self.url)
        if self.definition.get("name") != self.tool:
            yield Problem("mcp.definition", _("This is not the tool's definition. Connect the server to pin it."))

    def send(self, sending: Sending) -> Answer:
        arguments, credential, idempotency = dict(sending.arguments), dict(sending.headers), sending.tool.idempotency
        headers = {HEADER: credential.pop(HEADER)}
        if idempotency and idempotency.header:
            headers[idempotency.header] = sending.caller.key
        if idempotency and idempotency.field:
            arguments[idempotency.field] = sending.caller.key
        line = Line(sending.caller, sending.timeout, sending.abort, sending.allow)
        client = Client(with_query(sending.address, sending.query), credential, line)
        try:
            reply = client.call(self.tool, arguments, headers, writes=sending.tool.writes)
        except Status as refusal:
            return Answer(refusal.status, refusal.body, refusal.retry_after)
        if isinstance(result := reply.get("result"), dict):
            return Answer(HTTPStatus.UNPROCESSABLE_ENTITY if result.get("isError") else HTTPStatus.OK, _text(result))
        error = reply["error"] if isinstance(reply.get("error"), dict) else {}
        status = HTTPStatus.BAD_REQUEST if error.get("code") in _NOT_RUN else HTTPStatus.BAD_GATEWAY
        return Answer(status, str(error.get("message", "")))


def _text(result: dict[str, Any]) -> str:
    blocks = result["content"] if isinstance(result.get("content"), list) else []
    if result.get("structuredContent") is not None and not (result.get("isError") and blocks):
        return msgspec.json.encode(result["structuredContent"]).decode()
    return "\n".join(_block(block) for block in blocks if isinstance(block, dict))


def _block(block: dict[str, Any]) -> str:
    inner = block["resource"] if isinstance(block.get("resource"), dict) else block
    if isinstance(text := inner.get("text", inner.get("uri")), str):
        return text
    return f"[Content of the type {block.get('type')} is left out.]"
