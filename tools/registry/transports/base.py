import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any, Self
from urllib.parse import quote, urlencode
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _
from msgspec import Meta

from reins.core.errors import Problem
from reins.core.http import Abort, HttpError, TimedOut, check_url
from reins.core.masking import find
from reins.core.specs import Spec

if TYPE_CHECKING:
    from tools.registry.spec import ToolSpec

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")

HeaderName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,100}\Z")]
HeaderValue = Annotated[str, Meta(pattern=r"^[ -~]{0,2000}\Z")]
Url = Annotated[str, Meta(min_length=1, max_length=2000)]


def with_query(url: str, query: dict[str, str]) -> str:
    return f"{url}{'&' if '?' in url else '?'}{urlencode(query, quote_via=quote)}" if query else url


def url_problems(field: str, url: str) -> Iterator[Problem]:
    try:
        check_url(url)
    except ValueError as error:
        yield Problem(field, str(error))
    if any(found.kind == "credential" for found in find(PLACEHOLDER.sub("", url))):
        yield Problem(field, _("This holds a credential. Store it as a secret and name it under `auth`."))


@dataclass(frozen=True)
class Caller:
    """On whose behalf, and under what authority, one call is made."""

    tenant_id: UUID
    epoch: int
    environment: str
    since: datetime  # when the run began
    member_id: UUID
    end_user: str
    agent: str
    agent_version_id: UUID
    run_id: UUID
    hash: str  # of the tool version and the arguments
    approval_id: UUID | None
    key: str  # the same for every attempt at this call

    @classmethod
    def outside_runs(cls, tenant_id: UUID, epoch: int, environment: str, member_id: UUID | None = None) -> Self:
        """For looking at a service without calling a tool."""
        none = UUID(int=0)
        return cls(tenant_id, epoch, environment, timezone.now(), member_id or none, "", "", none, none, "", None, "")


class Line:
    """What all the requests behind one call share: a deadline, an abort, and the values to keep out of its result."""

    def __init__(self, caller: Caller, timeout: float, abort: Abort, allow: tuple[str, ...]) -> None:
        self.caller, self.abort, self.allow = caller, abort, allow
        self.secrets: list[str] = []
        self._deadline = monotonic() + timeout

    def left(self) -> float:
        if (seconds := self._deadline - monotonic()) <= 0:
            raise TimedOut("The time limit passed before the call could be sent. Raise the timeout.", sent=False)
        return seconds


class Refused(HttpError):
    """A service turned a request down without acting on it."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message, sent=False, transient=status >= 500 or status in (408, 429))
        self.status = status


@contextmanager
def before_sending() -> Iterator[None]:
    """Around requests that only prepare a call: however they fail, the call itself has not left."""
    try:
        yield
    except HttpError as error:
        error.sent = False
        raise


@dataclass(frozen=True)
class Sending:
    """One attempt, with what the environment and the credential add to it."""

    tool: "ToolSpec"
    arguments: dict[str, Any]
    caller: Caller
    address: str
    timeout: float
    abort: Abort
    allow: tuple[str, ...]
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    login: str = field(default="", repr=False)  # `user:password`, for a transport that has no headers


@dataclass(frozen=True)
class Answer:
    status: int  # as in HTTP, whatever the transport
    text: str
    retry_after: float | None = None


class Transport(Spec):
    """How a tool is reached. `send` raises `reins.core.http.HttpError`, whose `sent` decides what may follow."""

    @property
    def label(self) -> str:
        """What a call does, in a word or two: shown before the address."""
        return getattr(self, "method", type(self).__name__.upper())

    def address(self, base_url: str | None) -> str:
        """Where calls go, given the environment's own base if it has one."""
        raise NotImplementedError

    def base_problems(self, field: str, base_url: str) -> Iterator[Problem]:
        """With an environment's own base."""
        if any(mark in base_url for mark in "{}?#"):
            yield Problem(field, _("A base URL has no placeholder, query or fragment."))
        else:
            yield from url_problems(field, base_url)

    def problems(self, tool: "ToolSpec") -> Iterator[Problem]:
        yield from ()

    def argument_problems(self, arguments: dict[str, Any]) -> Iterator[Problem]:
        """With arguments that have passed the tool's schema."""
        yield from ()

    def send(self, sending: Sending) -> Answer:
        raise NotImplementedError
