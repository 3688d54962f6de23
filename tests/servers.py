"""Real HTTP/1.1 servers on loopback, to stand for tools and model providers."""

import json
import re
import socket
import socketserver
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPMessage
from http.server import BaseHTTPRequestHandler
from itertools import count
from typing import Any
from urllib.parse import parse_qsl

HANG_UP = object()


@dataclass
class Request:
    method: str
    path: str  # still escaped, and without the query
    query: dict[str, str]  # the last value of each name; `target` has them all
    headers: HTTPMessage
    body: bytes
    target: str
    client_port: int  # tells connections apart

    @property
    def json(self):
        return json.loads(self.body) if self.body else None


@dataclass
class Answer:
    """`body` is bytes, text, a JSON value, or an iterator of bytes to send as chunks, which may yield HANG_UP."""

    status: int = 200
    body: Any = b""
    headers: dict[str, str] = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # clients hang up when they time out or are cancelled
            super().handle()

    def serve(self):
        service = self.server.service
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(query, keep_blank_values=True))
        request = Request(self.command, path, query, self.headers, body, self.path, self.client_address[1])
        service.requests.append(request)
        try:
            answer = service.handler(request)
        except Exception as error:
            service.errors.append(error)
            answer = Answer(500, repr(error))
        if answer is HANG_UP:
            self.close_connection = True
        else:
            self.answer(answer if isinstance(answer, Answer) else Answer(200, json.dumps(answer), _JSON))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = serve

    def answer(self, answer):
        body, headers = answer.body, {}
        if isinstance(body, str):
            body, headers = body.encode(), {"Content-Type": "text/plain; charset=utf-8"}
        elif isinstance(body, dict | list) or not isinstance(body, Iterable):
            body, headers = json.dumps(body).encode(), dict(_JSON)
        whole = isinstance(body, bytes)
        headers |= {"Content-Length": len(body)} if whole else {"Transfer-Encoding": "chunked"}
        headers |= {name.title(): value for name, value in answer.headers.items()}
        self.send_response_only(answer.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD" or answer.status in (204, 304):
            return
        if whole:
            self.wfile.write(body)
            return
        for chunk in body:
            if chunk is HANG_UP:
                self.close_connection = True
                return
            if chunk:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *args):
        pass


_JSON = {"Content-Type": "application/json"}


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 512


class Service:
    """`handler(request)` returns a JSON value, an Answer or HANG_UP, and may block. What it raises fails the test."""

    prefix = ""

    def __init__(self, handler, *, tls=None):
        self.handler = handler
        self.requests = []
        self.errors = []
        self._sockets = []
        self._stopping = False
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.service = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self._server.server_address[1]
        self.host = f"127.0.0.1:{self.port}"  # as an allow list takes it
        self.url = f"{'https' if tls else 'http'}://{self.host}{self.prefix}"
        self._thread = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, kind, *_):
        self._stopping = True
        socket.create_connection(self._server.server_address).close()  # wakes the accepting thread
        self._thread.join()
        self._server.server_close()
        self.drop_connections()
        if self.errors and kind is None:
            raise self.errors[0]

    def drop_connections(self):
        for sock in self._sockets.copy():
            with suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)

    def _accept(self):
        while not self._stopping:
            with suppress(OSError):
                sock, address = self._server.get_request()
                self._sockets.append(sock)
                self._server.process_request(sock, address)


@dataclass
class Turn:
    text: str = ""
    calls: tuple = ()
    input_tokens: int = 100
    output_tokens: int = 20
    finish: str = ""


def say(text, **options):
    """A reply in words. Options are `input_tokens` (100), `output_tokens` (20) and `finish`."""
    return Turn(text, **options)


def call(*calls, **options):
    """A reply that calls each `(tool, arguments)`. Arguments given as text are sent as written."""
    return Turn(calls=calls, **options)


class ModelServer(Service):
    """An OpenAI-compatible server. Turns are served in order, and the last repeats.

    Each is `say(...)`, `call(...)`, an Answer, HANG_UP, or a function from the request to one of those.
    """

    prefix = "/v1"

    def __init__(self, *turns):
        super().__init__(self._complete)
        self.turns = turns
        self._numbers = count()

    def _complete(self, request):
        if (request.method, request.path) != ("POST", "/v1/chat/completions"):
            return Answer(404, {"error": {"message": "No such route."}})
        number = next(self._numbers)
        turn = self.turns[min(number, len(self.turns) - 1)]
        if callable(turn):
            turn = turn(request)
        if not isinstance(turn, Turn):
            return turn
        asked = request.json
        calls = [
            {
                "id": f"call_{number}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
            }
            for index, (name, given) in enumerate(turn.calls)
        ]
        finish = turn.finish or ("tool_calls" if calls else "stop")
        head = {"id": f"chatcmpl-{number}", "created": 0, "model": asked["model"]}
        usage = {
            "prompt_tokens": turn.input_tokens,
            "completion_tokens": turn.output_tokens,
            "total_tokens": turn.input_tokens + turn.output_tokens,
        }
        if not asked.get("stream"):
            message = {"role": "assistant", "content": turn.text or None} | ({"tool_calls": calls} if calls else {})
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return head | {"object": "chat.completion", "choices": [choice], "usage": usage}
        choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in _deltas(turn.text, calls)]
        chunks = [{"choices": [choice]} for choice in [*choices, {"index": 0, "delta": {}, "finish_reason": finish}]]
        if asked.get("stream_options", {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        return event_stream(*(head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks), "[DONE]")


def _deltas(text, calls):
    yield {"role": "assistant", "content": ""}
    for word in re.findall(r"\s*\S+|\s+", text):
        yield {"content": word}
    for index, made in enumerate(calls):
        arguments = made["function"]["arguments"]
        yield {"tool_calls": [made | {"index": index, "function": made["function"] | {"arguments": ""}}]}
        for half in (arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": half}}]}


def event_stream(*events):
    """Server-sent events, to be served once. Each is a JSON object, text, raw bytes or HANG_UP."""

    def encode(event):
        if event is HANG_UP or isinstance(event, bytes):
            return event
        return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()

    return Answer(200, map(encode, events), {"Content-Type": "text/event-stream"})
