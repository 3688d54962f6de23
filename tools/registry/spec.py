"""The Tool resource."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from msgspec import Meta

from reins.core.errors import Problem
from reins.core.specs import Name, Spec, schema_problems
from reins.core.templating import TemplateFault, expression_variables
from tools.credentials.spec import Auth
from tools.registry.policy import ToolPolicy
from tools.registry.transports.base import PLACEHOLDER, HeaderName, Transport, Url, url_problems
from tools.registry.transports.email import INPUT, Email
from tools.registry.transports.http import Http
from tools.registry.transports.mcp import Mcp

Path = Annotated[str, Meta(pattern=r"^[^.]{1,200}(\.[^.]{1,200}){0,19}\Z")]


class Idempotency(Spec):
    header: HeaderName | None = None
    field: str | None = None

    def __post_init__(self) -> None:
        if bool(self.header) == bool(self.field):
            raise ValueError("Name either a `header` or a `field`")


class Endpoint(Spec):
    """What one environment uses in place of the tool's own."""

    base_url: Url | None = None
    secret: Name | None = None


class Result(Spec):
    """What the model sees of an answer."""

    fields: Annotated[list[Path], Meta(max_length=500)] = []
    max_characters: Annotated[int, Meta(ge=200, le=1_000_000)] = 50_000


class StatusQuery(Spec):
    """A GET that tells whether a write happened, when its own answer was lost."""

    url: Url  # with arguments and `{idempotency_key}` as placeholders
    when: Annotated[str, Meta(min_length=1, max_length=2000)]

    def problems(self, tool: "ToolSpec") -> Iterator[Problem]:
        if PLACEHOLDER.search(self.url.partition("://")[2].partition("/")[0]):
            yield Problem("status_query.url", _("The host cannot be an argument."))
        else:
            yield from url_problems("status_query.url", self.url)
        for name in PLACEHOLDER.findall(self.url):
            if name not in (*tool.input.get("required", ()), "idempotency_key"):
                message = _("{%(name)s} must be idempotency_key or a required property of `input`.")
                yield Problem("status_query.url", message % {"name": name})
        try:
            if unknown := expression_variables(self.when) - {"result", "status", "arguments", "idempotency_key"}:
                message = _("There is no `%(name)s` here, only result, status, arguments and idempotency_key.")
                yield Problem("status_query.when", message % {"name": min(unknown)})
        except TemplateFault as fault:
            yield Problem("status_query.when", fault.message)
        if not tool.writes:
            yield Problem("status_query", _("Only a write needs one: a read is simply sent again."))


class RemoteVersion(Spec):
    """The version that an HTTP service must report. With no `url`, a HEAD of the tool's own finds the `header`."""

    expected: Annotated[str, Meta(min_length=1, max_length=200)]
    url: Url | None = None
    header: HeaderName | None = None
    field: Path | None = None  # of a JSON answer; with neither this nor `header`, the whole answer

    def __post_init__(self) -> None:
        if not (self.url or self.header) or (self.header and self.field):
            raise ValueError("Name a `header`, or a `url` with at most one of `header` and `field`")


class ToolSpec(ToolPolicy, kw_only=True):
    description: Annotated[str, Meta(min_length=1, max_length=4000)]
    owner: Annotated[str, Meta(max_length=200)] = ""
    compatible: bool = False  # a claim that it can stand in for the version before
    http: Http | None = None
    mcp: Mcp | None = None
    email: Email | None = None
    environments: dict[Literal["dev", "test", "staging", "prod"], Endpoint] = {}
    auth: Auth | None = None
    idempotency: Idempotency | None = None
    status_query: StatusQuery | None = None
    remote_version: RemoteVersion | None = None
    output: dict[str, Any] | None = None
    result: Result | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] = 10
    retries: Annotated[int, Meta(ge=0, le=10)] = 3

    def __post_init__(self) -> None:
        if [self.http, self.mcp, self.email].count(None) != 2:
            raise ValueError("A tool has exactly one of `http`, `mcp` and `email`")
        if self.email and not self.input.get("properties"):
            self.input = deepcopy(INPUT)

    @property
    def transport(self) -> Transport:
        return next(each for each in (self.http, self.mcp, self.email) if each is not None)

    def _endpoint(self, environment: Any) -> Endpoint:
        return self.environments.get(environment) or Endpoint()

    def address_in(self, environment: str) -> str:
        return self.transport.address(self._endpoint(environment).base_url)

    def secret_in(self, environment: str, agent: str = "") -> str | None:
        if self.auth is None:
            return None
        return self.auth.agents.get(agent) or self._endpoint(environment).secret or self.auth.secret

    def moved_to(self, environment: str, url: str) -> str:
        """Another URL of the tool's own service, as it is in that environment."""
        base_url, parts = self._endpoint(environment).base_url, urlsplit(url)
        if base_url is None or parts[:2] != urlsplit(self.transport.address(None))[:2]:
            return url
        base = base_url.rstrip("/") if self.http else "://".join(urlsplit(base_url)[:2])
        return base + parts._replace(scheme="", netloc="").geturl()

    def problems(self) -> Iterator[Problem]:
        yield from schema_problems(self.input, "input", must_be_object=True) or self._reach_problems()
        yield from schema_problems(self.output, "output")
        yield from self.policy_problems()

    def _reach_problems(self) -> Iterator[Problem]:
        yield from self.transport.problems(self)
        if self.auth:
            yield from self.auth.problems()
        if self.status_query:
            yield from self.status_query.problems(self)
        if self.remote_version and not self.http:
            yield Problem("remote_version", _("Only an `http` tool declares one."))
        if self.remote_version and self.remote_version.url:
            yield from url_problems("remote_version.url", self.remote_version.url)
        for name, endpoint in self.environments.items():
            if endpoint.base_url:
                yield from self.transport.base_problems(f"environments.{name}.base_url", endpoint.base_url)
            if endpoint.secret and not self.auth:
                yield Problem(f"environments.{name}.secret", _("Add `auth`, which says how a secret is sent."))
