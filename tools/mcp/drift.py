"""Noticing that a service is no longer what a tool version pinned."""

import difflib
import json
import time
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from reins.core import http
from reins.core.db.scope import briefly, tenant_scope
from reins.core.documents import load_json
from reins.core.errors import Refusal
from reins.core.masking import scrub
from reins.core.specs import content_hash
from tenants import epochs
from tenants.acting import acting
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Tenant
from tenants.secrets.access import SecretUnavailable
from tools.credentials.presenting import Credential, present
from tools.credentials.services import audience_of
from tools.mcp.client import Client
from tools.mcp.models import Drift
from tools.registry.models import ToolVersion
from tools.registry.spec import RemoteVersion, ToolSpec
from tools.registry.transports.base import Line, Refused, before_sending, with_query

MAX_AGE = 15  # seconds for which calls rely on one look at a service
PINNED_FIELDS = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")


class Drifted(SecretUnavailable):
    """Like a missing secret, it stops a call before it leaves, until a person mends the set-up."""


def definition_of(listed: dict[str, Any]) -> dict[str, Any]:
    """Without icons and metadata, which mean nothing to a call."""
    return {name: listed[name] for name in PINNED_FIELDS if listed.get(name) is not None}


def as_text(state: dict[str, Any]) -> str:
    return json.dumps(state, indent=2, sort_keys=True, ensure_ascii=False)


def difference(drift: Drift) -> str:
    before, after = (as_text(each).splitlines()[:5000] for each in (drift.pinned, drift.found))
    return "\n".join(difflib.unified_diff(before, after, "pinned", "found", lineterm=""))[:20_000]


def _blocked(drift: Drift) -> str:
    message = _("%(summary)s Calls to %(tool)s are blocked until an operator decides, under Drift.")
    return message % {"tool": drift.version, "summary": drift.summary}


def obstacle(version: ToolVersion, environment: str | None = None) -> str | None:
    """Why calls are blocked in that environment, or else in any. Call in the tenant's scope."""
    if not (version.spec.mcp or version.spec.remote_version):
        return None
    drifts = Drift.objects.filter(version=version, state=Drift.State.OPEN).select_related("version__resource")
    if environment:
        drifts = drifts.filter(place=content_hash(version.spec.address_in(environment)))
    drift = drifts.first()
    return _blocked(drift) if drift else None


@lru_cache(maxsize=1024)
def _known(tenant_id: UUID, version_id: UUID, place: str, epoch: int) -> list[Drift]:
    with briefly(), tenant_scope(tenant_id):
        drifts = Drift.objects.filter(version=version_id, place=place).exclude(state=Drift.State.DISMISSED)
        return list(drifts.select_related("version__resource"))


def _where_to_look(spec: ToolSpec, environment: str) -> str:
    address, remote = spec.address_in(environment), spec.remote_version
    if remote is None:
        return address
    if remote.url:
        return spec.moved_to(environment, remote.url)
    # Servers answer a HEAD by running the GET, which here would be a write.
    unsafe = spec.writes and spec.transport.label in ("GET", "HEAD")
    return audience_of(address) if unsafe else address.partition("{")[0]


def look(version: ToolVersion, line: Line, *, max_age: float = MAX_AGE) -> None:
    """`check`, with a credential of its own."""
    spec, who = version.spec, line.caller
    url = _where_to_look(spec, who.environment)
    # A version may be published on another host, which has no business with the credential.
    auth = spec.auth if audience_of(url) == audience_of(spec.address_in(who.environment)) else None
    secret = spec.secret_in(who.environment, who.agent)
    present(auth, secret, url, line, lambda credential: check(version, credential, line, max_age=max_age))


def check(version: ToolVersion, credential: Credential, line: Line, *, max_age: float = MAX_AGE) -> None:
    """Raises `Drifted`."""
    spec, who = version.spec, line.caller
    address, url = spec.address_in(who.environment), _where_to_look(spec, who.environment)
    known = _known(who.tenant_id, version.pk, content_hash(address), who.epoch)
    for drift in known:
        if drift.state == Drift.State.OPEN:
            raise Drifted(_blocked(drift))
    url = with_query(url, credential.query)
    pinned: dict[str, Any]
    found: dict[str, Any]
    if spec.mcp:
        listing = Client(url, credential.headers, line).listing(max_age=max_age)
        listed = listing.tools.get(spec.mcp.tool)
        if (
            listed is None
            and not max_age
            and spec.auth
            and (spec.auth.type == "oauth2_user" or who.agent in spec.auth.agents)
        ):
            # What one account may not see must not block everyone.
            raise Refused(403, f"{audience_of(address)} does not offer this tool to this account.")
        pinned = {"version": spec.mcp.server_version, "definition": definition_of(spec.mcp.definition)}
        found = {"version": spec.mcp.server_version and listing.version, "definition": listed and definition_of(listed)}
    elif remote := spec.remote_version:
        pinned, found = {"version": remote.expected}, {"version": _reported(remote, url, credential, line, max_age)}
    else:
        return
    if found != pinned and content_hash(found) not in [drift.hash for drift in known]:
        if max_age:
            # What is remembered may be older than the pin, or than an operator's decision.
            check(version, credential, line, max_age=0)
        else:
            _block(version, address, pinned, found, line)


def _block(version: ToolVersion, address: str, pinned: dict[str, Any], found: dict[str, Any], line: Line) -> None:
    details: dict[str, Any] = {"audience": audience_of(address), "pinned": pinned, "hash": content_hash(found)}
    with briefly():
        actor = Actor.system(Tenant.objects.get(pk=line.caller.tenant_id), "Reins")
        with acting(actor):
            epochs.advance()
            here = Drift.objects.filter(version=version, place=content_hash(address))
            if here.filter(hash=details["hash"], state=Drift.State.ACCEPTED).exists():
                return  # since this call began
            drift, is_new = Drift.objects.get_or_create(
                version=version,
                place=content_hash(address),
                state=Drift.State.OPEN,
                defaults={**details, "found": _scrubbed(found, line.secrets)},
            )
            if is_new:
                record(actor, "tool.drifted", version, service=drift.audience, diff=difference(drift))
            message = _blocked(drift)
    raise Drifted(message)


def _scrubbed(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {scrub(name, secrets): _scrubbed(item, secrets) for name, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, secrets) for item in value]
    return scrub(value, secrets) if isinstance(value, str) else value


@lru_cache(maxsize=1024)
def _last_report(*key: object) -> list[tuple[float, str | None]]:
    return []


def _reported(remote: RemoteVersion, url: str, credential: Credential, line: Line, max_age: float) -> str | None:
    last = _last_report(line.caller.tenant_id, url, remote.header, remote.field)
    if not last or time.monotonic() - last[0][0] >= max_age:
        with (
            before_sending(),
            http.request(
                "GET" if remote.url else "HEAD",
                url,
                headers=credential.headers,
                timeout=line.left(),
                abort=line.abort,
                allow=line.allow,
            ) as response,
        ):
            last[:] = [(time.monotonic(), _version_in(response, remote, url))]
    return last[0][1]


def _version_in(response: http.Response, remote: RemoteVersion, url: str) -> str | None:
    if remote.header and remote.header in response.headers:
        return response.headers[remote.header].strip()[:200]
    if response.status >= 300:
        raise Refused(response.status, f"{audience_of(url)} answered HTTP {response.status} when asked its version.")
    if remote.field is None:
        return None if remote.header else response.text().strip()[:200]
    try:
        value = load_json(response.read())
        for name in remote.field.split("."):
            value = value[name]
    except (Refusal, LookupError, TypeError):
        return None
    return str(value)[:200]
