"""Lets threads that want the same costly thing at the same moment share one doing of it."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class _Request(Generic[T, R]):
    item: T
    ready: threading.Lock = field(default_factory=threading.Lock)
    done: bool = False
    result: R | None = None


class Grouper(Generic[T, R]):
    """One thread at a time works for each key, on all that has gathered. Nobody waits for company."""

    def __init__(self, work: Callable[[list[T]], list[R] | None], *, most: int) -> None:
        self._work = work
        self._most = most
        self._lock = threading.Lock()
        self._lines: dict[Hashable, list[_Request[T, R]]] = {}

    def __call__(self, key: Hashable, item: T) -> R | None:
        """None if the work for its group failed, which says nothing of this item alone."""
        request: _Request[T, R] = _Request(item)
        request.ready.acquire()
        with self._lock:
            line = self._lines.setdefault(key, [])
            line.append(request)
            first = len(line) == 1
        if not first:
            request.ready.acquire()
        if not request.done:
            self._lead(key, line)
        return request.result

    def _lead(self, key: Hashable, line: list[_Request[T, R]]) -> None:
        group = line[: self._most]
        try:
            for request, result in zip(group, self._work([each.item for each in group]) or (), strict=False):
                request.result = result
        finally:
            with self._lock:
                del line[: len(group)]
                successor = line[:1]
                if not line:
                    del self._lines[key]
            for request in group:
                request.done = True
            for request in (*successor, *group[1:]):
                request.ready.release()
