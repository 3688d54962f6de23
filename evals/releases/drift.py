"""Whether what runs in staging or prod is still what was released."""

import os
import socket
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.apps import apps
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.manifest import Manifest
from agents.models import AgentVersion, Deployment
from evals.releases import moves
from evals.releases.models import DriftCheck, Release, Status
from evals.releases.notices import tell_operators
from reins.core import valkey
from reins.core.errors import Invalid
from reins.core.specs import content_hash
from runs.engine.standing import compiled
from runs.models import Event, Run
from runs.rehearsals.models import rehearsed
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.resources.models import Version
from tenants.roles import Permission
from tools.llm.models import ModelVersion
from tools.llm.shared import withdrawal
from tools.mcp.drift import obstacle
from tools.registry.models import ToolVersion

REPORT_SECONDS = 15
RECENT_RUNS = 50

Finding = tuple[str, str]


def _fingerprint(manifest: Manifest) -> str:
    parts = {name: each.spec for name, each in (manifest.models | manifest.tools).items()}
    return content_hash([manifest.hash, manifest.spec, parts, manifest.agents])


def _reports(tenant_id: UUID, version_id: UUID) -> str:
    return valkey.name(tenant_id, "compiled", version_id.hex)


def report_compiled() -> None:
    """In a worker: say what it holds of each released version."""
    with valkey.client().pipeline(transaction=False) as pipe:
        for (tenant_id, version_id), manifest in compiled.copy().items():
            key = _reports(tenant_id, version_id)
            pipe.zadd(key, {f"{socket.gethostname()}:{os.getpid()} {_fingerprint(manifest)}": time.time()})
            pipe.zremrangebyscore(key, 0, time.time() - 3 * REPORT_SECONDS)
            pipe.expire(key, 3 * REPORT_SECONDS)
        pipe.execute()


def _workers(version: AgentVersion) -> dict[str, str]:
    lines: Any = valkey.client().zrangebyscore(
        _reports(version.tenant_id, version.pk), time.time() - 3 * REPORT_SECONDS, "+inf"
    )
    return dict(line.decode().split() for line in lines)


def _pins(version: Version) -> list[Version]:
    kinds: list[Any] = [model for model in apps.get_models() if issubclass(model, Version)]
    pinned = getattr(version, "pinned", None)
    return [pin for kind in kinds if pinned for pin in kind.objects.filter(pk__in=pinned).select_related("resource")]


def _stored(parts: dict[Version, list[Version]], order: Release) -> Iterator[Finding]:
    if order.hash != order.version.hash:
        yield "manifest", _("%(version)s no longer has the hash in its release order.") % {"version": order.version}
    for part, pins in parts.items():
        hashed = content_hash([part.document, sorted(pin.hash for pin in pins)])
        if isinstance(part, AgentVersion | ModelVersion | ToolVersion) and hashed != part.hash:
            yield "manifest", _("What is stored of %(version)s does not match its hash.") % {"version": part}


def _bindings(parts: dict[Version, list[Version]], deployment: Deployment) -> Iterator[Finding]:
    for part in parts:
        if isinstance(part, ToolVersion) and (reason := obstacle(part, deployment.environment)):
            yield "tool", reason
        if isinstance(part, ModelVersion) and (reason := withdrawal(part)):
            yield "model", reason


def _served(deployment: Deployment) -> dict[str, list[str]]:
    """By pinned model, what its provider has lately said that it served, oldest first."""
    runs = Run.objects.filter(
        agent=deployment.agent_id, environment=deployment.environment, version=deployment.version_id
    )
    recent = list(runs.exclude(rehearsed()).order_by("-id").values_list("pk", flat=True)[:RECENT_RUNS])
    events = Event.objects.filter(run__in=recent, type__in=("model.requested", "model.called")).order_by("run", "seq")
    asked: dict[tuple[UUID, int], str] = {}
    served: defaultdict[str, list[str]] = defaultdict(list)
    for run, data in events.values_list("run", "data"):
        if "model" in data:
            asked[run, data["call"]] = data["model"]
        elif data["served_by"] and not data.get("cached"):
            served[asked[run, data["call"]]].append(data["served_by"])
    return {model: list(dict.fromkeys(names)) for model, names in served.items()}


def _find(check: DriftCheck, deployment: Deployment) -> Iterator[Finding]:
    version = deployment.version
    parts: dict[Version, list[Version]] = {}
    waiting: list[Version] = [version]
    for part in waiting:
        parts[part] = _pins(part)
        waiting += [pin for pin in parts[part] if pin not in waiting]
    yield from _stored(parts, version.releases.get(environment=deployment.environment, status=Status.LIVE))
    try:
        expected = _fingerprint(Manifest(version))
    except Invalid:
        yield "manifest", _("What is stored of %(version)s cannot be read.") % {"version": version}
        return
    workers = _workers(version)
    check.workers = len(workers)
    for worker in sorted(name for name, fingerprint in workers.items() if fingerprint != expected):
        yield "worker", _("The worker %(worker)s runs another %(version)s.") % {"worker": worker, "version": version}
    for model, names in _served(deployment).items():
        known = check.served.setdefault(model, names[:1])
        if new := sorted(set(names) - set(known)):
            words = {"model": model, "new": ", ".join(new), "old": ", ".join(known)}
            yield "provider", _("%(model)s was served by %(old)s, and now by %(new)s.") % words
    yield from _bindings(parts, deployment)


def _take(check: DriftCheck, actor: Actor) -> Deployment:
    actor.require(Permission.DECIDE_RELEASES, check.deployment.agent)
    moves.lock(check.deployment.agent)
    check.refresh_from_db()
    return check.deployment


def _settle(check: DriftCheck, deployment: Deployment, actor: Actor) -> DriftCheck:
    before = check.findings
    check.findings = [{"subject": subject, "message": message} for subject, message in _find(check, deployment)]
    check.checked_at = timezone.now()
    check.save(update_fields=check.mutable)
    messages = " ".join(each["message"] for each in check.findings)
    if (blocked := bool(messages) and check.on_drift == DriftCheck.Response.BLOCK) != deployment.is_blocked:
        deployment.is_blocked = blocked
        deployment.save(update_fields=["is_blocked"])
    if check.findings != before:
        record(actor, "drift.found" if messages else "drift.cleared", deployment, reason=messages, blocked=blocked)
        if messages:
            subject = _("%(deployment)s has drifted from its release") % {"deployment": deployment}
            tell_operators(subject, messages, reverse("drift-checks"))
    return check


@action
def check_drift(check: DriftCheck, *, actor: Actor) -> DriftCheck:
    return _settle(check, _take(check, actor), actor)


@action
def set_response(check: DriftCheck, on_drift: str, *, actor: Actor) -> DriftCheck:
    deployment = _take(check, actor)
    if on_drift not in DriftCheck.Response.values:
        raise Invalid.at("on_drift", _("Choose alert or block."))
    record(actor, "drift.response_set", deployment, before={"on_drift": check.on_drift}, after={"on_drift": on_drift})
    check.on_drift = on_drift
    return _settle(check, deployment, actor)


@action
def accept_models(check: DriftCheck, *, actor: Actor) -> DriftCheck:
    """Agree to what providers now serve."""
    deployment = _take(check, actor)
    before = dict(check.served)
    check.served |= {model: sorted({*before.get(model, ()), *names}) for model, names in _served(deployment).items()}
    record(actor, "drift.models_accepted", deployment, before=before, after=check.served)
    return _settle(check, deployment, actor)
