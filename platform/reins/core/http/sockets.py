"""The same guard, deadline and abort, for a protocol other than HTTP."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reins.core.http.connections import connect
from reins.core.http.urls import Origin
from reins.core.http.watch import Abort, Watch


@contextmanager
def guarded_socket(
    host: str, port: int, *, tls: bool, timeout: float, abort: Abort, allow: Sequence[str]
) -> Iterator[tuple[socket.socket, Watch]]:
    """The socket is cut at the deadline or on abort. Set the watch's `sent`, and `check` it after any failure."""
    with Watch(Origin("https" if tls else "http", host, port), timeout, None, abort) as watch:
        connection = connect(watch, allow)
        try:
            yield connection.sock, watch
        finally:
            watch.detach()
            connection.discard()
