"""Saving and deleting an agent's checks."""

from typing import Any

from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from agents.models import Agent
from evals.quality import rules
from evals.quality.models import Checks
from evals.quality.spec import ChecksSpec
from reins.core.errors import Invalid
from reins.core.specs import parse, plain
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.resources.actions import Configured, Header
from tenants.roles import Permission


def nodes_of(agent: Agent) -> set[str]:
    """Of the newest version and the deployed ones."""
    versions = {agent.newest.pk, *agent.deployments.values_list("version", flat=True)}
    return {name for pk in versions for name in manifest_of(agent.tenant_id, pk).nodes}


@action
def save_checks(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Configured:
    name = parse({key: value for key, value in document.items() if key == "name"}, Header).name
    spec = parse({key: value for key, value in document.items() if key not in ("kind", "name")}, ChecksSpec)
    # Whoever keeps unchanged checks in their file need not be allowed to set them.
    same = Checks.objects.visible_to(actor).filter(name=name).first()
    if same and same.spec == spec:
        return Configured(same, "unchanged")
    actor.require(Permission.SET_GATES)
    agent = Agent.objects.select_for_update(no_key=True).filter(name=spec.agent).first()
    if agent is None:
        raise Invalid.at("agent", _("There is no agent %(name)s.") % {"name": spec.agent})
    if found := list(rules.problems(spec, nodes_of(agent))):
        raise Invalid(*found)
    if other := Checks.objects.filter(agent=agent).exclude(name=name).first():
        raise Invalid.at(
            "name", _("An agent has one set of checks, and this one's is named %(name)s.") % {"name": other}
        )
    checks, created = Checks.objects.get_or_create(name=name, defaults={"agent": agent, "document": plain(spec)})
    if checks.agent_id != agent.pk:
        raise Invalid.at("agent", _("The checks of this name belong to %(agent)s.") % {"agent": checks.agent})
    before = None if created else checks.document
    if not created:
        checks.document = plain(spec)
        checks.save(update_fields=["document"])
    record(actor, "checks.saved", checks, before=before, after=checks.document)
    return Configured(checks, "created" if created else "updated")


@action
def delete_checks(checks: Checks, *, actor: Actor) -> None:
    """What they flagged stays flagged."""
    actor.require(Permission.SET_GATES)
    record(actor, "checks.deleted", checks, before=checks.document)
    checks.delete()
