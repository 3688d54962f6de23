"""Fixes each name in an agent's document to one version."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from agents.models import AgentVersion
from agents.nodes import walk
from agents.spec import AgentSpec
from reins.core.errors import Problem
from tenants.actors import Actor
from tenants.resources.models import Version
from tools.guardrails.models import GuardrailVersion
from tools.knowledge.models import KnowledgeVersion
from tools.llm.models import ModelVersion
from tools.registry.models import ToolVersion

# The fields that hold references, wherever in the document they stand.
REFERRING: dict[str, type[Version]] = {
    "model": ModelVersion,
    "fallbacks": ModelVersion,
    "cheaper_model": ModelVersion,
    "tools": ToolVersion,
    "tool": ToolVersion,
    "agent": AgentVersion,
    "knowledge": KnowledgeVersion,
    "guardrails": GuardrailVersion,
}


def _holders(spec: AgentSpec) -> Iterator[tuple[str, object]]:
    yield "", spec
    yield "budget.", spec.budget
    for path, _name, node in walk(spec.flow.nodes) if spec.flow else ():
        yield f"{path}.", node
        if compensation := getattr(node, "compensate", None):
            yield f"{path}.compensate.", compensation


def pin_references(name: str, spec: AgentSpec, actor: Actor) -> tuple[list[Version], list[Problem]]:
    """Rewrite each reference in the spec as `name@number`."""
    pins: set[Version] = set()
    problems = []
    current = AgentVersion.find(AgentVersion.objects.all(), name)

    def pin(kind: Any, reference: str, field: str) -> str:
        # Someone who was granted one agent may keep what it has, but cannot hand it what is hidden from them.
        among = kind.objects.all() if kind in (ModelVersion, GuardrailVersion) else kind.objects.visible_to(actor)
        version = kind.find(among | kind.objects.filter(pk__in=current.pinned if current else ()), reference)
        if version is None:
            names = {"kind": kind.resource.field.related_model.kind, "name": reference}
            problems.append(Problem(field, _("There is no %(kind)s %(name)s.") % names))
            return reference
        pins.add(version)
        # So that prices and kill switches are checked for a judge as for any model.
        for judge in version.spec.judges if kind is GuardrailVersion else ():
            pin(ModelVersion, judge.model, field)
        return str(version)

    for path, holder in _holders(spec):
        for field, kind in REFERRING.items():
            value = getattr(holder, field, None)
            if isinstance(value, list):
                value[:] = [pin(kind, each, f"{path}{field}[{index}]") for index, each in enumerate(value)]
            elif value:
                setattr(holder, field, pin(kind, value, path + field))
    return sorted(pins, key=lambda version: version.pk), problems
