"""Sending a request and following its redirects."""

import http.client
import re
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import urljoin

from reins.core.http.connections import Connection, connect, pool
from reins.core.http.errors import HttpError
from reins.core.http.response import FAULTS, Response, explain
from reins.core.http.urls import split_url
from reins.core.http.watch import Abort, Watch
from reins.core.text import storable

MAX_REDIRECTS = 3
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_DEFAULT_HEADERS = {"User-Agent": "Reins", "Accept-Encoding": "gzip, deflate"}
_FRAMING_HEADERS = frozenset({"Content-Length", "Transfer-Encoding"})
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_HUNG_UP = (ConnectionError, ssl.SSLEOFError)


@contextmanager
def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    timeout: float,
    idle_timeout: float | None = None,
    abort: Abort | None = None,
    max_bytes: int = 10_000_000,
    repeatable: bool = True,
    allow: Sequence[str] = (),
) -> Iterator[Response]:
    """Make one call, whose body is read inside the block. Any status is an answer; any failure is an HttpError.

    `timeout` covers everything from the name's look-up to the last byte, and `idle_timeout` each silence.
    A request that is not `repeatable` leaves once, on a connection of its own, and follows no redirect.
    """
    method = method.upper()
    try:
        origin, path = split_url(url)
        fields = _fields(headers or {})
        if not _TOKEN.fullmatch(method):
            raise ValueError("The HTTP method is malformed.")
    except ValueError as error:
        raise HttpError(str(error), sent=False) from None
    follow = repeatable and method in ("GET", "HEAD")

    with Watch(origin, timeout, idle_timeout, abort) as watch:
        for _ in range(MAX_REDIRECTS + 1):
            response = Response(*_exchange(watch, method, path, fields, body, repeatable, allow), watch, max_bytes)
            if not (follow and response.status in _REDIRECTS and "location" in response.headers):
                break
            response.release(reuse=True)
            try:
                url = urljoin(url, response.headers["location"].encode("latin-1").decode(errors="replace"))
                origin, path = split_url(url)
            except ValueError:
                raise HttpError(f"{watch.origin} redirected to something other than a plain http(s) URL.") from None
            if origin != watch.origin:
                watch.origin, fields, body = origin, _DEFAULT_HEADERS, None
        else:
            raise HttpError(f"{origin} was reached by more than {MAX_REDIRECTS} redirects. Use the final URL.")

        reuse = False
        try:
            yield response
            reuse = repeatable
        finally:
            response.release(reuse=reuse)


def _fields(headers: Mapping[str, str]) -> dict[str, str]:
    fields = _DEFAULT_HEADERS.copy()
    for name, value in headers.items():
        if not _TOKEN.fullmatch(name):
            raise ValueError("A header's name may hold only letters, digits and marks such as hyphens.")
        if _CONTROL.search(value):
            raise ValueError(f"The value of the {name} header holds a line break or another control character.")
        if (name := name.title()) not in _FRAMING_HEADERS:
            # http.client writes Latin-1, so this puts UTF-8 on the wire.
            fields[name] = value if value.isascii() else storable(value).encode().decode("latin-1")
    return fields


def _exchange(
    watch: Watch,
    method: str,
    path: str,
    fields: dict[str, str],
    body: bytes | None,
    repeatable: bool,
    allow: Sequence[str],
) -> tuple[http.client.HTTPResponse, Connection]:
    watch.check()
    fields = {"Host": watch.origin.host_header, **fields}
    try:
        if repeatable and (kept := pool.take(watch.origin, allow)):
            # The server may have closed it just as we took it.
            with suppress(*_HUNG_UP):
                return _send(kept, watch, method, path, fields, body), kept
            watch.check()
        fresh = connect(watch, allow)
        return _send(fresh, watch, method, path, fields, body), fresh
    except FAULTS as fault:
        raise explain(fault, watch) from None


def _send(
    connection: Connection, watch: Watch, method: str, path: str, fields: dict[str, str], body: bytes | None
) -> http.client.HTTPResponse:
    try:
        watch.attach(connection.handle)
        connection.timeout = watch.idle_timeout
        watch.sent = True
        # A server may answer and close before it has read the whole body, and its answer says why.
        with suppress(*_HUNG_UP):
            connection.request(method, path, body, fields)
        # urllib3's override would wrap the answer a second time, and log the URL if a header is malformed.
        raw = http.client.HTTPConnection.getresponse(connection)
        try:
            watch.check()
        except HttpError:
            raw.close()
            raise
    except BaseException:
        watch.detach()
        connection.discard()
        raise
    return raw
