from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any
from uuid import UUID

from msgspec import Meta

from reins.core.errors import Problem
from reins.core.http import Abort
from reins.core.specs import Spec

if TYPE_CHECKING:
    from tools.registry.spec import ToolSpec

HeaderName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,100}\Z")]
HeaderValue = Annotated[str, Meta(pattern=r"^[ -~]{0,2000}\Z")]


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


@dataclass(frozen=True)
class Answer:
    status: int  # as in HTTP, whatever the transport
    text: str
    retry_after: float | None = None


class Transport(Spec):
    """How a tool is reached. `send` raises `reins.core.http.HttpError`, whose `sent` decides what may follow."""

    def address(self, base_url: str | None) -> str:
        """Where calls go, given the environment's own base if it has one."""
        raise NotImplementedError

    def problems(self, tool: "ToolSpec") -> Iterator[Problem]:
        yield from ()

    def argument_problems(self, arguments: dict[str, Any]) -> Iterator[Problem]:
        """With arguments that have passed the tool's schema."""
        yield from ()

    def send(self, sending: Sending) -> Answer:
        raise NotImplementedError
