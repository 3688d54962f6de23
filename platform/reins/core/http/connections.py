"""Opening connections to checked addresses, and keeping them alive between calls."""

import errno
import http.client
import os
import socket
import ssl
import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from time import monotonic
from typing import Any

from urllib3.connection import HTTPConnection
from urllib3.util import wait_for_write

from reins.core.http.egress import permitted
from reins.core.http.errors import EgressRefused, Unreachable
from reins.core.http.urls import Origin
from reins.core.http.watch import Watch

MAX_IDLE_CONNECTIONS = 128
MAX_IDLE_SECONDS = 55  # under the minute after which many load balancers silently drop a connection
_NEXT_ADDRESS_SECONDS = 3
_POLL_SECONDS = 0.02


class _FinalResponse(http.client.HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        # http.client skips only 100, and would take Processing or Early Hints for the answer.
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status in (102, 103) else status, reason


class Connection(HTTPConnection):
    auto_open = 0  # reconnecting by itself would resolve the name again, unchecked
    response_class = _FinalResponse

    def __init__(self, origin: Origin, address: str, sock: socket.socket) -> None:
        super().__init__(origin.host, origin.port)
        self.origin = origin
        self.address = address
        self.sock = sock
        self.idle_since = 0.0
        # TLS replaces `sock` and http.client closes it at will. Other threads shut this copy, which stays ours.
        self.handle = sock.dup()

    def discard(self) -> None:
        self.close()
        self.handle.close()


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Connection] = []  # oldest first

    def take(self, origin: Origin, allow: Sequence[str]) -> Connection | None:
        while connection := self._pop(origin, allow):
            if monotonic() - connection.idle_since < MAX_IDLE_SECONDS and connection.is_connected:
                return connection
            connection.discard()
        return None

    def _pop(self, origin: Origin, allow: Sequence[str]) -> Connection | None:
        with self._lock:
            for index in reversed(range(len(self._idle))):
                connection = self._idle[index]
                if connection.origin == origin and permitted(origin, connection.address, allow):
                    return self._idle.pop(index)
        return None

    def keep(self, connection: Connection) -> None:
        with self._lock:
            now = connection.idle_since = monotonic()
            self._idle.append(connection)
            while len(self._idle) > MAX_IDLE_CONNECTIONS or now - self._idle[0].idle_since > MAX_IDLE_SECONDS:
                self._idle.pop(0).discard()


pool = _Pool()
os.register_at_fork(after_in_child=pool.reset)


def connect(watch: Watch, allow: Sequence[str]) -> Connection:
    """Resolve once, and connect to the first permitted address that answers."""
    origin = watch.origin
    found = [(family, target) for family, _, _, _, target in _resolve(watch) if permitted(origin, target[0], allow)]
    if not found:
        raise EgressRefused(
            f"{origin} is not a public address. To allow it, add {origin} to REINS_EGRESS_ALLOW, "
            "or have a platform operator add an egress rule in the admin.",
            sent=watch.sent,
        )
    for family, target in found[:-1]:
        with suppress(OSError):
            return _open(watch, family, target, min(watch.idle_timeout, _NEXT_ADDRESS_SECONDS))
    try:
        return _open(watch, *found[-1], watch.idle_timeout)
    except OSError as error:
        watch.check()
        if isinstance(error, TimeoutError):
            raise watch.timed_out(f"did not accept a connection within {watch.idle_timeout:g} s") from None
        raise Unreachable(
            f"Could not connect to {origin}: {error.strerror}. Check the host and port, and that it is running.",
            sent=watch.sent,
        ) from None


def _resolve(watch: Watch) -> Sequence[Any]:
    # As bytes, because the name is already ASCII and text would go through the IDNA codec.
    host, port = watch.origin.host.encode(), watch.origin.port
    with suppress(socket.gaierror):
        return socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
    answer: Future[Sequence[Any]] = Future()

    def look_up() -> None:
        try:
            answer.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except OSError as error:
            answer.set_exception(error)

    # The system's resolver cannot be interrupted, so it gets a thread that can be left behind.
    threading.Thread(target=look_up, name="http-resolver", daemon=True).start()
    while not wait([answer], _POLL_SECONDS).done:
        watch.check()
    try:
        return answer.result()
    except OSError as error:
        raise Unreachable(
            f"Could not find the host of {watch.origin}: {error.strerror}. Check its spelling.", sent=watch.sent
        ) from None


def _open(watch: Watch, family: int, target: tuple[Any, ...], patience: float) -> Connection:
    sock = socket.socket(family, socket.SOCK_STREAM)
    try:
        _reach(watch, sock, target, patience)
        connection = Connection(watch.origin, target[0], sock)
    except BaseException:
        sock.close()
        raise
    try:
        watch.attach(connection.handle)
        sock.settimeout(watch.idle_timeout)
        if watch.origin.scheme == "https":
            connection.sock = _secure(watch, sock)
    except BaseException:
        watch.detach()
        connection.discard()
        raise
    return connection


def _reach(watch: Watch, sock: socket.socket, target: tuple[Any, ...], patience: float) -> None:
    watch.check()
    give_up = monotonic() + patience
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sock.setblocking(False)
    code = sock.connect_ex(target)
    if code == errno.EINPROGRESS:
        # Not every system wakes a connecting socket that is shut.
        while not wait_for_write(sock, _POLL_SECONDS):
            watch.check()
            if monotonic() >= give_up:
                raise TimeoutError
        code = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    if code:
        raise OSError(code, os.strerror(code))


def _secure(watch: Watch, sock: socket.socket) -> ssl.SSLSocket:
    try:
        return tls_context().wrap_socket(sock, server_hostname=watch.origin.host.rstrip("."))
    except ssl.SSLCertVerificationError as error:
        raise Unreachable(
            f"The certificate of {watch.origin} is not trusted: {error.verify_message.rstrip('.')}. "
            "For a private authority, set SSL_CERT_FILE to a bundle that includes it.",
            sent=watch.sent,
            transient=False,
        ) from None
    except ssl.SSLError as error:
        watch.check()
        raise Unreachable(
            f"Could not agree on TLS with {watch.origin} ({error.reason}). Check that this port serves https.",
            sent=watch.sent,
            transient=isinstance(error, ssl.SSLEOFError),
        ) from None


@cache
def tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()
