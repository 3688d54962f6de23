"""The services that tools reach with a person's own account."""

from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

from reins.core.http.urls import split_url
from reins.core.specs import content_hash
from tenants.actors import Actor
from tenants.models import Environment
from tenants.roles import Permission
from tenants.secrets.models import Secret
from tools.credentials.models import Connection
from tools.credentials.spec import Auth
from tools.registry.models import ToolVersion


def audience_of(url: str) -> str:
    origin = split_url(url)[0]
    return f"{origin.scheme}://{origin.host_header}"


@dataclass
class Service:
    auth: Auth
    audience: str
    environment: str  # whose client secret is used
    secret: str | None
    tools: set[str] = field(default_factory=set)

    @cached_property
    def key(self) -> str:
        """Covers everywhere that a token goes, so a tool version that names another host finds no connection."""
        auth = self.auth
        provider = [auth.authorize_url, auth.token_url, auth.client_id, auth.parameters]
        return content_hash([provider, sorted(auth.scopes), self.audience])

    @property
    def provider(self) -> str:
        return split_url(str(self.auth.authorize_url))[0].host_header


def offered_to(actor: Actor) -> dict[str, Service]:
    """Those of approved tools and of the person's own drafts. People who cannot see tools use them through agents."""
    if actor.member is None or actor.member.is_service:
        return {}
    delegated = RawSQL("document -> 'auth' ->> 'type' = 'oauth2_user'", [], output_field=BooleanField())
    usable = Q(status=ToolVersion.Status.APPROVED) | Q(status=ToolVersion.Status.PENDING, author=actor.member)
    versions = ToolVersion.objects.filter(delegated, usable, resource__disabled_reason="").select_related("resource")
    secrets = set(Secret.objects.filter(is_revoked=False).values_list("name", "environment"))
    services: dict[str, Service] = {}
    for version in versions.order_by("-id"):
        spec = version.spec
        for environment in reversed(Environment.values):
            secret = spec.secret_in(environment)
            if spec.auth and (secret is None or (secret, environment) in secrets):
                service = Service(spec.auth, audience_of(spec.address_in(environment)), environment, secret)
                service = services.setdefault(service.key, service)
                if actor.can(Permission.VIEW_TOOL, version.resource):
                    service.tools.add(version.resource.name)
    return services


@dataclass(frozen=True)
class Row:
    service: str
    provider: str
    audience: str
    scopes: list[str]
    tools: list[str]
    connection: Connection | None


def overview(actor: Actor) -> list[Row]:
    """What is offered, and what is still connected though no tool uses it any more."""
    mine = {each.service: each for each in Connection.objects.visible_to(actor)}
    rows = [
        Row(key, each.provider, each.audience, each.auth.scopes, sorted(each.tools), mine.pop(key, None))
        for key, each in offered_to(actor).items()
    ]
    rows += [Row(key, each.provider, each.audience, each.scopes, [], each) for key, each in mine.items()]
    return sorted(rows, key=lambda row: (row.audience, row.service))
