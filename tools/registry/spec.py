"""The Tool resource."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from reins.core.errors import Problem
from reins.core.specs import Spec, schema_problems
from tools.credentials.spec import Auth
from tools.registry.policy import ToolPolicy
from tools.registry.transports.base import HeaderName, Transport
from tools.registry.transports.http import Http


class Idempotency(Spec):
    header: HeaderName | None = None
    field: str | None = None

    def __post_init__(self) -> None:
        if bool(self.header) == bool(self.field):
            raise ValueError("Name either a `header` or a `field`")


class ToolSpec(ToolPolicy, kw_only=True):
    description: Annotated[str, Meta(min_length=1, max_length=4000)]
    http: Http
    idempotency: Idempotency | None = None
    auth: Auth | None = None
    output: dict[str, Any] | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] = 10
    retries: Annotated[int, Meta(ge=0, le=10)] = 3

    @property
    def transport(self) -> Transport:
        return self.http

    def problems(self) -> Iterator[Problem]:
        yield from schema_problems(self.input, "input", must_be_object=True) or self.transport.problems(self)
        yield from schema_problems(self.output, "output")
        yield from self.policy_problems()
