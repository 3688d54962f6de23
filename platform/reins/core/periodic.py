"""Jobs that `reins scheduler` repeats. Several schedulers may run, so each job must tolerate its twin."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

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
