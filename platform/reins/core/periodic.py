"""Jobs that `reins scheduler` repeats. Several schedulers may run, so each job must tolerate its twin."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

logger = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[[], object])


@dataclass(frozen=True)
class Job:
    seconds: float
    run: Callable[[], object]


JOBS: list[Job] = []


def every(seconds: float) -> Callable[[F], F]:
    """Use in an app's `tasks` module."""

    def register(function: F) -> F:
        JOBS.append(Job(seconds, function))
        return function

    return register


@contextmanager
def isolated(kind: str, pk: object) -> Iterator[None]:
    """Around one tenant's or row's turn, and outside its transaction, so that its fault stops no other's."""
    try:
        yield
    except Exception:
        logger.exception("A job failed for the %s %s, and will try it again.", kind, pk)
