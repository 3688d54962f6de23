"""The Tool resource."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from msgspec import Meta, field

from reins.core.errors import Problem
from reins.core.http import check_url
from reins.core.masking import find
from reins.core.specs import Name, Spec, schema_problems

Confirm = Literal["requester", "operator", "two_operators"]
HeaderName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,100}\Z")]
HeaderValue = Annotated[str, Meta(pattern=r"^[ -~]{0,2000}\Z")]
PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class Http(Spec):
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
    url: Annotated[str, Meta(max_length=2000)]
    headers: dict[HeaderName, HeaderValue] = {}


class Auth(Spec):
    secret: Name
    type: Literal["bearer", "basic", "api_key"] = "bearer"  # for basic, the secret is `user:password`
    header: HeaderName = "X-API-Key"  # for api_key


class Idempotency(Spec):
    header: HeaderName | None = None
    field: str | None = None

    def __post_init__(self) -> None:
        if bool(self.header) == bool(self.field):
            raise ValueError("Name either a `header` or a `field`")


class ToolSpec(Spec):
    description: Annotated[str, Meta(min_length=1, max_length=4000)]
    http: Http
    effect: Literal["read", "write", "dangerous"] = "write"
    confirm: Confirm | None = None
    approvers: Annotated[list[str], Meta(max_length=50)] = []  # emails and group names
    idempotency: Idempotency | None = None
    auth: Auth | None = None
    input: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})
    output: dict[str, Any] | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] = 10

    @property
    def writes(self) -> bool:
        return self.effect != "read"

    @property
    def confirmation(self) -> Confirm | None:
        defaults: dict[str, Confirm] = {"write": "operator", "dangerous": "two_operators"}
        return self.confirm or defaults.get(self.effect)

    def problems(self) -> Iterator[Problem]:
        found = schema_problems(self.input, "input", must_be_object=True)
        yield from found or self._url_problems()
        yield from schema_problems(self.output, "output")
        if self.effect == "read" and self.http.method in ("PUT", "PATCH", "DELETE"):
            yield Problem("effect", _("%(method)s changes things, so it is a write.") % {"method": self.http.method})
        if self.effect == "dangerous" and self.confirmation != "two_operators":
            yield Problem("confirm", _("A dangerous tool needs two_operators."))
        written = "\n".join([PLACEHOLDER.sub("", self.http.url), *map(": ".join, self.http.headers.items())])
        if any(found.kind == "credential" for found in find(written)):
            yield Problem("http", _("This holds a credential. Store it as a secret and name it under `auth`."))

    def _url_problems(self) -> Iterator[Problem]:
        try:
            if PLACEHOLDER.search(urlsplit(self.http.url).netloc):
                raise ValueError(_("The host cannot be an argument: the model would choose where calls go."))
            check_url(PLACEHOLDER.sub("x", self.http.url))
        except ValueError as error:
            yield Problem("http.url", str(error))
        for name in PLACEHOLDER.findall(self.http.url):
            if name not in self.input.get("required", ()):
                yield Problem("http.url", _("{%(name)s} must be a required property of `input`.") % {"name": name})
