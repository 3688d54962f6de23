"""The kill switch. The engine reads switches through its standing, which every change here makes it read again."""

from functools import lru_cache
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from reins.core.db.scope import rows, tenant_scope
from reins.core.errors import Invalid, NotFound
from reins.core.masking import mask
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Tenant
from tenants.roles import Permission
from tools.registry.models import Switch, Tool, ToolVersion

Kind = Switch.Kind
# By label, since agents live in a higher layer.
SUBJECTS = {
    Kind.TOOL: "registry.Tool",
    Kind.TOOL_VERSION: "registry.ToolVersion",
    Kind.AGENT: "agents.Agent",
    Kind.AGENT_VERSION: "agents.AgentVersion",
    Kind.MODEL: "llm.LanguageModel",
    Kind.TENANT: "tenants.Tenant",
}
KINDS = {label: kind for kind, label in SUBJECTS.items()}


def reasons() -> dict[UUID, str]:
    """By the id of each thing that is off."""
    return dict(Switch.objects.values_list("subject_id", "reason"))


@lru_cache(maxsize=4096)
def _reasons(tenant_id: UUID, epoch: int) -> dict[UUID, str]:
    with tenant_scope(tenant_id):
        return reasons()


def known_reasons(tenant: Tenant) -> dict[UUID, str]:
    """`reasons` as of the request that read the tenant, without a query."""
    return _reasons(tenant.pk, tenant.epoch)


def subjects(kind: str, actor: Actor) -> QuerySet[Any]:
    if kind == Kind.TENANT:
        return Tenant.objects.filter(pk=actor.tenant.pk)
    model: Any = apps.get_model(SUBJECTS[Kind(kind)])
    return model.objects.visible_to(actor)  # type: ignore[no-any-return]


def find(kind: str, name: str, actor: Actor) -> Model:
    """A version is named as `lookup_order@2`. The tenant needs no name."""
    among = subjects(kind, actor)
    resource, at, number = name.partition("@")
    if kind in (Kind.TOOL_VERSION, Kind.AGENT_VERSION):
        if not (at and number.isdecimal() and len(number) < 10):
            raise Invalid.at("name", _("Name a version as in `lookup_order@2`."))
        among = among.filter(resource__name=resource, number=number)
    elif kind != Kind.TENANT:
        among = among.filter(name=name)
    found: Model | None = among.first()
    if found is None:
        raise NotFound.at("name", _("There is no such %(kind)s.") % {"kind": Kind(kind).label.lower()})
    return found


def advance_with_subscribers(subject: Model, actor: Actor) -> None:
    """`epochs.advance`, also for the tenants that subscribe to the subject."""
    if isinstance(subject, Tool | ToolVersion | Tenant):
        tool_id = None if isinstance(subject, Tenant) else getattr(subject, "resource_id", subject.pk)
        rows("SELECT reins_advance_subscribers(%s, %s)", [actor.tenant.pk, tool_id])
    epochs.advance()


@action
def switch_off(subject: Model, reason: str, *, actor: Actor) -> Switch:
    """No call that involves the subject starts after this, even one that is already approved."""
    actor.require(Permission.DISABLE, getattr(subject, "resource", subject))
    if not reason.strip():
        raise Invalid.at("reason", _("Say why it is being disabled."))
    advance_with_subscribers(subject, actor)
    kind, reason = KINDS[subject._meta.label], mask(reason)[:500]
    _note(subject, reason, actor)
    fields = {"kind": kind, "name": str(subject), "reason": reason, "by": actor.name}
    return Switch.objects.update_or_create(subject_id=subject.pk, defaults=fields)[0]


@action
def switch_on(subject: Model, *, actor: Actor) -> None:
    actor.require(Permission.DISABLE, getattr(subject, "resource", subject))
    advance_with_subscribers(subject, actor)
    _note(subject, "", actor)
    Switch.objects.filter(subject_id=subject.pk).delete()


def lift(switch: Switch, *, actor: Actor) -> None:
    switch_on(apps.get_model(SUBJECTS[Kind(switch.kind)])._default_manager.get(pk=switch.subject_id), actor=actor)


def _note(subject: Model, reason: str, actor: Actor) -> None:
    before = reasons().get(subject.pk, "")
    if before == reason:
        return
    if isinstance(subject, Tool):
        subject.disabled_reason = reason
        subject.save(update_fields=["disabled_reason"])
    name = f"{KINDS[subject._meta.label]}.{'disabled' if reason else 'enabled'}"
    record(actor, name, subject, before={"disabled": before}, after={"disabled": reason})
