"""The client side of MCP over streamable HTTP."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from typing import Any

import msgspec

from reins.core import http
from reins.core.documents import load_json
from reins.core.errors import Refusal
from reins.core.http.urls import split_url
from tools.llm.sse import events
from tools.registry.transports.base import Line, Refused, before_sending

PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
MAX_TOOLS = 2000
MAX_PAGES = 200
MAX_LISTING_BYTES = 20_000_000
_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_HELLO = {"protocolVersion": PROTOCOLS[0], "capabilities": {}, "clientInfo": {"name": "Reins", "version": "1"}}
_ids = count(1)


class SessionEnded(http.HttpError):
    """The server did not know the session, so it did not act on the request."""

    transient = True


class Status(Refused):
    """Any answer but a success, for the caller to judge."""

    body = ""
    retry_after: float | None = None


@dataclass(frozen=True)
class Listing:
    version: str | None
    tools: dict[str, dict[str, Any]]
    at: float = field(default_factory=time.monotonic)


@dataclass
class _Session:
    headers: dict[str, str]
    version: str | None = None
    listing: Listing | None = None


@dataclass
class _Kept:
    session: _Session | None = None


@lru_cache(maxsize=512)
def _kept(*key: object) -> _Kept:
    return _Kept()


@dataclass(frozen=True, repr=False)
class Client:
    url: str
    credential: dict[str, str]
    line: Line

    @property
    def _place(self) -> _Kept:
        # A server may keep state in a session, so two people never share one.
        who = self.line.caller
        return _kept(who.tenant_id, who.environment, who.member_id, who.end_user, self.url, *self.credential.items())

    def _fault(self, what: str) -> http.HttpError:
        return http.HttpError(f"{split_url(self.url)[0]} {what}")

    def _session(self) -> _Session:
        place = self._place
        if (session := place.session) is None:
            session = _Session({})
            with before_sending():
                hello = self._result(session, "initialize", _HELLO)
                if hello.get("protocolVersion") not in PROTOCOLS:
                    raise self._fault(f"speaks none of these versions of MCP: {', '.join(PROTOCOLS)}.")
                session.headers["MCP-Protocol-Version"] = hello["protocolVersion"]
                if isinstance(about := hello.get("serverInfo"), dict):
                    session.version = str(about.get("version") or "")[:200] or None
                self._post(session, {"method": "notifications/initialized"})
            place.session = session
        return session

    def listing(self, *, max_age: float) -> Listing:
        if known := self._place.session:
            if known.listing and time.monotonic() - known.listing.at < max_age:
                return known.listing
            if "Mcp-Session-Id" not in known.headers:
                self._place.session = None  # nothing else would show that it has restarted as another version
        with before_sending():
            with suppress(SessionEnded):
                return self._list(self._session())
            return self._list(self._session())

    def _list(self, session: _Session) -> Listing:
        tools: dict[str, dict[str, Any]] = {}
        cursor, size = None, 0
        for _ in range(MAX_PAGES):
            page = self._result(session, "tools/list", {"cursor": cursor} if cursor else {})
            if not isinstance(page.get("tools"), list):
                raise self._fault("did not answer with a list of tools.")
            for tool in page["tools"]:
                if not (isinstance(tool, dict) and isinstance(tool.get("name"), str)):
                    continue
                if tools.setdefault(tool["name"], tool) != tool:
                    raise self._fault("lists two different tools under one name.")
            size += len(msgspec.json.encode(page))
            if len(tools) > MAX_TOOLS or size > MAX_LISTING_BYTES:
                break
            if not (cursor := page.get("nextCursor")):
                session.listing = Listing(session.version, tools)
                return session.listing
        raise self._fault(f"lists more than {MAX_TOOLS} tools, {MAX_PAGES} pages or {MAX_LISTING_BYTES:,} bytes.")

    def call(self, name: str, arguments: dict[str, Any], headers: dict[str, str], *, writes: bool) -> dict[str, Any]:
        """The JSON-RPC reply."""
        try:
            session = self._session()
        except Status as status:
            raise Refused(status.status, str(status)) from None
        message = {"id": next(_ids), "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        try:
            return self._post(session, message, headers, repeatable=not writes)
        except (http.Aborted, http.TimedOut) as error:
            # To a server, hanging up does not mean stop.
            if error.sent:
                threading.Thread(target=self._cancel, args=(session, message["id"]), daemon=True).start()
            raise

    def _cancel(self, session: _Session, request_id: int) -> None:
        apart = replace(self, line=Line(self.line.caller, 2, http.Abort(), self.line.allow))
        with suppress(http.HttpError):
            apart._post(session, {"method": "notifications/cancelled", "params": {"requestId": request_id}})

    def _result(self, session: _Session, method: str, params: dict[str, Any]) -> dict[str, Any]:
        reply = self._post(session, {"id": next(_ids), "method": method, "params": params})
        if not isinstance(result := reply.get("result"), dict):
            raise self._fault(f"refused {method}. Check that it is an MCP server that offers tools.")
        return result

    def _post(
        self,
        session: _Session,
        message: dict[str, Any],
        headers: dict[str, str] | None = None,
        *,
        repeatable: bool = True,
    ) -> dict[str, Any]:
        with http.request(
            "POST",
            self.url,
            headers={**(headers or {}), **self.credential, **_HEADERS, **session.headers},
            body=msgspec.json.encode({"jsonrpc": "2.0", **message}),
            timeout=self.line.left(),
            abort=self.line.abort,
            allow=self.line.allow,
            repeatable=repeatable,
        ) as response:
            if response.status >= 300:
                raise self._turned_down(session, response)
            if message.get("method") == "initialize" and (given := response.headers.get("mcp-session-id")):
                session.headers["Mcp-Session-Id"] = given
            if not ("id" in message and "method" in message):
                return {}
            for reply in self._messages(response):
                if "method" not in reply and reply.get("id") == message["id"]:
                    return reply
                if "method" in reply and "id" in reply:
                    self._answer(session, reply)
        raise http.Unreachable(f"{split_url(self.url)[0]} ended its answer without a reply. Check its logs.")

    def _answer(self, session: _Session, request: dict[str, Any]) -> None:
        """A server gets no model and no person from us."""
        refusal = {"error": {"code": -32601, "message": "Method not found"}}
        # The call is under way, and a failure here must not look as if it had not been sent.
        with suppress(http.HttpError):
            self._post(session, {"id": request["id"], **({"result": {}} if request["method"] == "ping" else refusal)})

    def _turned_down(self, session: _Session, response: http.Response) -> http.HttpError:
        status, body, origin = response.status, response.text(), split_url(self.url)[0]
        # The standard says 404, but many servers answer 400.
        if "Mcp-Session-Id" in session.headers and (status == 404 or (status == 400 and "session" in body.lower())):
            if self._place.session is session:
                self._place.session = None
            return SessionEnded(f"{origin} keeps ending its sessions. Check its logs.", sent=False)
        advice = "its credential" if status in (401, 403) else "that this is its exact URL for streamable HTTP"
        error = Status(status, f"{origin} answered HTTP {status}. Check {advice}.")
        error.body, error.retry_after = body, response.retry_after
        return error

    def _messages(self, response: http.Response) -> Iterator[dict[str, Any]]:
        streamed = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        for data in (data for _, data in events(response.chunks()) if data) if streamed else [response.read()]:
            try:
                value = load_json(data)
            except Refusal:
                raise self._fault("did not answer in JSON. Check that it is an MCP server.") from None
            yield from (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict))
