"""An answer whose body is read within the call's limits."""

import http.client
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from time import time

import urllib3
from urllib3.exceptions import DecodeError, HTTPError, ReadTimeoutError

from reins.core.http.connections import Connection, pool
from reins.core.http.errors import AnswerTooLarge, HttpError, Unreachable
from reins.core.http.watch import Watch
from reins.core.text import storable

FAULTS = (OSError, http.client.HTTPException, HTTPError)
_BLOCK = 65_536
_LINGER_SECONDS = 0.02


def explain(fault: Exception, watch: Watch) -> HttpError:
    """Libraries' own messages are left out, because they quote what was sent or received."""
    watch.check()
    if isinstance(fault, TimeoutError | ReadTimeoutError):
        return watch.timed_out(f"was silent for {watch.idle_timeout:g} s")
    if isinstance(fault, DecodeError):
        return HttpError(f"{watch.origin} sent an answer that could not be decompressed. Check its Content-Encoding.")
    if isinstance(fault, OSError | http.client.IncompleteRead | HTTPError):
        return Unreachable(f"{watch.origin} closed the connection before its answer was complete. Check its logs.")
    return HttpError(f"{watch.origin} did not answer in valid HTTP. Check the port, and whether it needs https.")


class Response:
    def __init__(self, raw: http.client.HTTPResponse, connection: Connection, watch: Watch, max_bytes: int) -> None:
        self.status = raw.status
        self.headers = urllib3.HTTPHeaderDict(raw.getheaders())
        self._raw = raw
        self._connection = connection
        self._watch = watch
        self._max_bytes = max_bytes
        self._size = 0
        self._body: bytes | None = None
        self._ended = False
        self._read: Callable[[int], bytes] = raw.read1
        # urllib3's reader costs several times more per chunk, so it serves only where its bounded decoders are needed.
        if "content-encoding" in self.headers and raw.length != 0:
            self._read = urllib3.HTTPResponse(raw, self.headers, raw.status, preload_content=False).read1

    def chunks(self) -> Iterator[bytes]:
        """The decompressed body as it arrives."""
        self._admit(self._raw.length or 0)
        while not self._ended:
            try:
                chunk = self._read(_BLOCK)
                if not chunk and self._raw.length:
                    raise http.client.IncompleteRead(b"")
            except FAULTS as fault:
                raise explain(fault, self._watch) from None
            self._watch.check()
            if chunk:
                self._size += len(chunk)
                self._admit(self._size)
                yield chunk
            else:
                self._ended = True

    def read(self) -> bytes:
        if self._body is None:
            self._body = b"".join(self.chunks())
        return self._body

    def text(self) -> str:
        """The body in its declared character set or else UTF-8, with whatever cannot be stored replaced."""
        body = self.read()
        try:
            text = body.decode(self._raw.headers.get_content_charset("utf-8"), "replace")
        except (LookupError, ValueError):
            text = body.decode("utf-8", "replace")
        return storable(text.removeprefix("\ufeff"))

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asks us to wait."""
        value = self.headers.get("retry-after", "")
        with suppress(ValueError, OverflowError):
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time() if date else float(value)
            if math.isfinite(seconds):
                return max(seconds, 0.0)
        return None

    def _admit(self, size: int) -> None:
        if size > self._max_bytes:
            raise AnswerTooLarge(
                f"{self._watch.origin} answered with more than {self._max_bytes:,} bytes. Ask it for less at a time."
            )

    def release(self, *, reuse: bool) -> None:
        reuse = reuse and not self._raw.will_close and (self._ended or self._skip_rest())
        intact = self._watch.detach()
        self._raw.close()
        if reuse and intact:
            pool.keep(self._connection)
        else:
            self._connection.discard()

    def _skip_rest(self) -> bool:
        """A reader that stops at a stream's last event leaves only the end mark, which is cheaper than reconnecting."""
        if self._raw.closed or self._raw.fp is None:
            return False  # it broke while being read
        with suppress(*FAULTS):
            self._connection.sock.settimeout(_LINGER_SECONDS)
            return not (self._raw.read1(_BLOCK) and self._raw.read1(_BLOCK)) and not self._raw.length
        return False
