"""The refusals that actions raise. Pages, the API and commands each present them in their own way."""

from dataclasses import dataclass
from http import HTTPStatus


@dataclass(frozen=True)
class Problem:
    """One thing wrong with an input. `field` is a path such as `http.url` or `tools[1]`."""

    field: str
    message: str
    document: str = ""

    def __str__(self) -> str:
        return ": ".join(part for part in (self.document, self.field, self.message) if part)


class Refusal(Exception):
    status = HTTPStatus.BAD_REQUEST


class Invalid(Refusal):
    def __init__(self, *problems: Problem) -> None:
        super().__init__("; ".join(map(str, problems)))
        self.problems = problems

    @classmethod
    def at(cls, field: str, message: str) -> "Invalid":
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


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
