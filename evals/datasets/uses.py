from dataclasses import dataclass

from evals.datasets import staleness
from evals.datasets.models import DatasetVersion
from evals.gates.models import Gate
from tenants.actors import Actor


@dataclass(frozen=True)
class Use:
    gate: Gate
    stale: list[staleness.Reason]  # for the newest version of the gate's agent


def uses(version: DatasetVersion, actor: Actor) -> list[Use]:
    """The gates that name this version, or its dataset alone."""
    gates = Gate.objects.visible_to(actor).select_related("agent").order_by("name")
    names = {version.resource.name, str(version)}
    using = (gate for gate in gates if names.intersection(gate.spec.datasets))
    return [Use(gate, staleness.reasons(version, gate.agent.newest)) for gate in using]
