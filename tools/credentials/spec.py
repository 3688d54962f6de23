"""How a tool proves who is calling."""

from collections.abc import Iterator
from typing import Annotated, Literal

from django.utils.translation import gettext as _
from msgspec import Meta

from reins.core.errors import Problem
from reins.core.specs import Name, Spec
from tools.registry.transports.base import HeaderName, Url, url_problems

Scope = Annotated[str, Meta(pattern=r"^[!#-\[\]-~]{1,300}\Z")]
Word = Annotated[str, Meta(pattern=r"^[ -~]{1,500}\Z")]


class Auth(Spec):
    # For basic, `user:password`. For OAuth2, the client's secret, or `client_id:client_secret` with no `client_id`.
    secret: Name | None = None
    type: Literal["bearer", "basic", "api_key", "oauth2_client", "oauth2_user"] = "bearer"
    header: HeaderName = "X-API-Key"  # for api_key
    query: Word | None = None  # for api_key: a query parameter instead of the header
    agents: Annotated[dict[Name, Name], Meta(max_length=500)] = {}  # the secrets of agents that have their own
    token_url: Url | None = None
    authorize_url: Url | None = None  # for oauth2_user
    client_id: Word | None = None
    client_auth: Literal["basic", "body"] = "basic"  # how the client's secret reaches `token_url`
    scopes: Annotated[list[Scope], Meta(max_length=100)] = []
    parameters: Annotated[dict[Word, Word], Meta(max_length=20)] = {}  # the provider's own, such as `audience`

    def problems(self) -> Iterator[Problem]:
        oauth = ("token_url", "client_id", "scopes", "parameters")
        needed, optional = {
            "api_key": (("secret",), ("query", "agents")),
            "oauth2_client": (("secret", "token_url"), (*oauth, "agents")),
            "oauth2_user": (("token_url", "authorize_url", "client_id"), (*oauth, "secret")),
        }.get(self.type, (("secret",), ("agents",)))
        for name in ("secret", "query", "agents", "authorize_url", *oauth):
            if name in needed and not getattr(self, name):
                yield Problem(f"auth.{name}", _("This field is required."))
            elif getattr(self, name) and name not in (*needed, *optional):
                yield Problem(f"auth.{name}", _("This has no use with the type %(type)s.") % {"type": self.type})
        for name in ("token_url", "authorize_url"):
            if url := getattr(self, name):
                yield from url_problems(f"auth.{name}", url)
