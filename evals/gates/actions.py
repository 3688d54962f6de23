from typing import Any

from django.utils.translation import gettext as _

from agents.models import Agent
from evals.gates import checks
from evals.gates.models import Gate
from evals.gates.spec import GateSpec
from reins.core.errors import Invalid
from reins.core.specs import canonical, parse, plain
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.resources.actions import Configured, Header
from tenants.roles import Permission

MOST_BYTES = 100_000


@action
def save_gate(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Configured:
    if len(canonical(document)) > MOST_BYTES:
        raise Invalid.at("", _("A gate may be at most 100 kB."))
    name = parse({key: value for key, value in document.items() if key == "name"}, Header).name
    spec = parse({key: value for key, value in document.items() if key not in ("kind", "name")}, GateSpec)
    # Whoever keeps an unchanged gate in their file need not be allowed to set gates.
    same = Gate.objects.visible_to(actor).filter(name=name).first()
    if same and same.spec == spec:
        return Configured(same, "unchanged")
    actor.require(Permission.SET_GATES)
    agent = Agent.objects.visible_to(actor).filter(name=spec.agent).first()
    if agent is None:
        raise Invalid.at("agent", _("There is no agent %(name)s.") % {"name": spec.agent})
    if found := list(checks.problems(spec)):
        raise Invalid(*found)
    epochs.advance()  # its lock also puts two saves in order
    old = Gate.objects.filter(name=name).first()
    if old and old.agent_id != agent.pk:
        raise Invalid.at("agent", _("The gate of this name guards %(agent)s.") % {"agent": old.agent})
    if other := Gate.objects.filter(agent=agent).exclude(name=name).first():
        raise Invalid.at("name", _("An agent has one gate, and this agent's is named %(name)s.") % {"name": other})
    gate, created = Gate.objects.update_or_create(name=name, agent=agent, defaults={"document": plain(spec)})
    record(actor, "gate.saved", gate, before=old and old.document, after=gate.document)
    return Configured(gate, "created" if created else "updated")


@action
def delete_gate(gate: Gate, *, actor: Actor) -> None:
    """Its agent gets the default gate."""
    actor.require(Permission.SET_GATES, gate)
    epochs.advance()
    record(actor, "gate.deleted", gate, before=gate.document)
    gate.delete()
