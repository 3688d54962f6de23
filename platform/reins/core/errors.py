"""The refusals that actions raise. Pages, the API and commands each present them in their own way."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Self


@dataclass(frozen=True)
class Problem:
    """One thing wrong with an input. `field` is a path such as `http.url` or `tools[1]`."""

    field: str
    message: str
    document: str = ""

    def __str__(self) -> str:
        return ": ".join(str(part) for part in (self.document, self.field, self.message) if part)


def within(field: str, problems: Iterable[Problem]) -> list[Problem]:
    """The same problems, seen from the document that holds their subject under `field`."""
    return [Problem(f"{field}.{problem.field}".strip("."), problem.message) for problem in problems]


class Refusal(Exception):
    status = HTTPStatus.BAD_REQUEST
    problems: tuple[Problem, ...] = ()


class Invalid(Refusal):
    def __init__(self, *problems: Problem) -> None:
        super().__init__("; ".join(map(str, problems)))
        self.problems = problems

    @classmethod
    def at(cls, field: str, message: str) -> Self:
        return cls(Problem(field, message))


class Denied(Refusal):
    """The actor may know of the thing, but may not do this to it. The outermost scope audits it."""

    status = HTTPStatus.FORBIDDEN

    def __init__(self, message: str, *, permission: str = "", subject: object = None) -> None:
        super().__init__(message)
        self.permission = permission
        self.subject = subject


class Conflict(Refusal):
    status = HTTPStatus.CONFLICT


class NotFound(Invalid):
    """A field names something that is missing, or hidden from the actor."""

    status = HTTPStatus.NOT_FOUND


class NotReady(Invalid):
    """The request is well formed, but these problems stand in its way."""

    status = HTTPStatus.CONFLICT


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class TooMany(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS

    def __init__(self, message: str, *, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = math.ceil(retry_after)
