"""A gate as it stands now for one version of its agent, with every name made exact."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from agents.models import Agent, AgentVersion
from evals.datasets import builtin
from evals.datasets.changes import Changes, between
from evals.datasets.models import DatasetVersion
from evals.datasets.spec import Case
from evals.gates.models import Gate
from evals.gates.spec import BUILTIN, GateSpec
from reins.core.specs import content_hash
from tools.llm.models import ModelVersion


@dataclass(frozen=True)
class Suite:
    name: str
    version_id: UUID | None  # of the dataset; the built-in suite has none
    cases: list[Case]
    number: int | None = None

    @property
    def size(self) -> int:
        return len(self.cases)


@dataclass(frozen=True)
class Resolved:
    spec: GateSpec
    suites: list[Suite]
    judge: ModelVersion | None
    obstacles: list[str]  # while there are any, no evaluation may pass

    @cached_property
    def hash(self) -> str:
        """Of all that decides the verdict, which the rollout does not."""
        suites = {suite.name: suite.version_id or suite.cases for suite in self.suites}
        return content_hash([self.spec.thresholds, self.spec.reads, self.judge and self.judge.pk, suites])


def spec_of(agent: Agent) -> GateSpec:
    gate = Gate.objects.filter(agent=agent).first()
    return gate.spec if gate else GateSpec(agent.name)


def _suite(reference: str, version: AgentVersion) -> Suite:
    if reference == BUILTIN:
        return Suite(BUILTIN, None, builtin.cases_for(version))
    found = DatasetVersion.find(DatasetVersion.objects.all(), reference)
    if found is None:
        return Suite(reference, None, [])
    return Suite(found.resource.name, found.pk, found.spec.cases, found.number)


def resolve(version: AgentVersion) -> Resolved:
    spec = spec_of(version.resource)
    suites = [_suite(reference, version) for reference in spec.datasets]
    judge = ModelVersion.find(ModelVersion.objects.all(), spec.judge) if spec.judge else None
    obstacles = [_("The dataset %(name)s has no cases.") % {"name": each.name} for each in suites if not each.cases]
    schema = manifest_of(version.tenant_id, version.pk).input
    if any(schema.problems(case.input) for each in suites if each.version_id is None for case in each.cases):
        obstacles.append(_("The built-in suite cannot make up a valid input. Add `examples` to the input's schema."))
    return Resolved(spec, suites, judge, obstacles)


def changes_since(earlier: Iterable[UUID | str | None], now: Iterable[UUID | str | None]) -> dict[str, Changes]:
    """By dataset, how the cases differ between two evaluations, each given as its suites' `version_id`s.

    Builders edit the datasets of a gate that they may not edit, so whoever approves a release is shown this.
    """
    old, new = ({str(each) for each in ids if each} for ids in (earlier, now))
    versions = DatasetVersion.objects.filter(pk__in=old ^ new).select_related("resource")
    before, after = ({v.resource.name: v.spec.cases for v in versions if str(v.pk) in ids} for ids in (old, new))
    found = {name: between(before.get(name, []), after.get(name, [])) for name in sorted(before | after)}
    return {name: changes for name, changes in found.items() if changes}
