"""Stopping a call from another thread, on request or at its deadline, by shutting its socket."""

import math
import os
import socket
import threading
from contextlib import suppress
from time import monotonic

from reins.core.http.errors import Aborted, HttpError, TimedOut
from reins.core.http.urls import Origin


class Abort:
    """Stops the call that it is given to, whether that has begun or not."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._watches: set[Watch] = set()

    def trigger(self) -> None:
        self._event.set()
        for watch in self._watches.copy():
            watch.cut()

    @property
    def triggered(self) -> bool:
        return self._event.is_set()

    def wait(self, seconds: float | None = None) -> bool:
        """Sleep, and wake early with true if triggered."""
        return self._event.wait(seconds)


class Watch:
    """One call's limits and progress. A cut socket looks like an ordinary end, so readers `check` afterwards."""

    def __init__(self, origin: Origin, timeout: float, idle_timeout: float | None, abort: Abort | None) -> None:
        self.origin = origin
        self.sent = False
        self.timeout = timeout
        self.idle_timeout = timeout if idle_timeout is None else min(timeout, idle_timeout)
        self.deadline = monotonic() + timeout
        self._abort = abort
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._cut = False

    def __enter__(self) -> "Watch":
        _deadlines.add(self)
        if self._abort:
            self._abort._watches.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _deadlines.discard(self)
        if self._abort:
            self._abort._watches.discard(self)

    def attach(self, sock: socket.socket) -> None:
        with self._lock:
            self._socket = sock
        self.check()

    def detach(self) -> bool:
        """Let go of the socket, before it is closed or lent to another call. True if it is intact."""
        with self._lock:
            self._socket = None
            return not self._cut

    def cut(self) -> None:
        with self._lock:
            self._cut = True
            if self._socket:
                with suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)

    def check(self) -> None:
        if self._abort and self._abort.triggered:
            raise Aborted(f"The call to {self.origin} was stopped.", sent=self.sent) from None
        if monotonic() >= self.deadline:
            raise self.timed_out(f"did not finish answering within {self.timeout:g} s") from None

    def timed_out(self, cause: str) -> HttpError:
        return TimedOut(f"{self.origin} {cause}. Check that it is healthy, or raise the timeout.", sent=self.sent)


class _Deadlines:
    """One thread for all calls. It is woken only by a deadline earlier than the one it sleeps towards."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._watches: set[Watch] = set()
        self._wake_at = math.inf
        self._started = False

    def add(self, watch: Watch) -> None:
        with self._changed:
            if not self._started:
                threading.Thread(target=self._run, name="http-deadlines", daemon=True).start()
                self._started = True
            self._watches.add(watch)
            if watch.deadline < self._wake_at:
                self._wake_at = watch.deadline
                self._changed.notify()

    def discard(self, watch: Watch) -> None:
        with self._changed:
            self._watches.discard(watch)

    def _run(self) -> None:
        with self._changed:
            while True:
                now = monotonic()
                for watch in [watch for watch in self._watches if watch.deadline <= now]:
                    self._watches.remove(watch)
                    watch.cut()
                # Keeping the time of a call that has ended spares the next calls from waking this thread.
                pending = self._wake_at if self._wake_at > now else math.inf
                self._wake_at = min([pending, *(watch.deadline for watch in self._watches)])
                self._changed.wait(min(self._wake_at - now, threading.TIMEOUT_MAX))


_deadlines = _Deadlines()
os.register_at_fork(after_in_child=_deadlines.reset)
