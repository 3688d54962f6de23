"""The agents that use a model."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db.models import Exists, OuterRef, Q

from tenants.actors import Actor
from tools.llm.models import LanguageModel

MOST_LISTED = 200


@dataclass
class Dependent:
    version: Any  # of the agent
    model_versions: list[int]
    environments: list[str]


def dependents(model: LanguageModel, actor: Actor) -> list[Dependent]:
    """Each agent's newest version and its deployed ones. The agents app lies above this one, so it is not imported."""
    versions, deployments = (apps.get_model("agents", name).objects for name in ("AgentVersion", "Deployment"))
    numbers = dict(model.versions.values_list("pk", "number"))
    newer = versions.filter(resource=OuterRef("resource"), number__gt=OuterRef("number"))
    current = ~Exists(newer) | Q(pk__in=deployments.values("version"))
    using = versions.visible_to(actor).filter(current, pinned__overlap=list(numbers))
    found = list(using.select_related("resource").defer("document").order_by("resource__name", "-number")[:MOST_LISTED])
    environments = defaultdict(list)
    for version_id, environment in deployments.filter(version__in=found).values_list("version", "environment"):
        environments[version_id].append(environment)
    return [
        Dependent(each, sorted(numbers[pin] for pin in each.pinned if pin in numbers), sorted(environments[each.pk]))
        for each in found
    ]
