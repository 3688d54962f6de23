"""Signs that a dataset no longer tests what its agent does."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import AgentVersion
from evals.datasets.models import DatasetVersion
from evals.datasets.reach import Reach
from evals.datasets.spec import Case, ExpectedCall
from reins.core.schemas import Schema
from runs.models import Run
from runs.rehearsals.models import rehearsed

LONG = timedelta(days=60)
MUCH_TRAFFIC = 1000
MOST_REASONS = 20


@dataclass(frozen=True)
class Reason:
    message: str
    cases: list[int]  # their numbers, from 1


def _misfits(case: Case, reach: Reach, outputs: dict[str, Schema]) -> Iterator[str]:
    schema = reach.manifest.input
    fields = reach.manifest.input_document.get("properties")
    for given in (*case.earlier, case.input):
        gone = sorted(given.keys() - fields.keys()) if fields else []
        for name in gone:
            yield _("The agent has no input field `%(name)s`.") % {"name": name}
        for problem in schema.problems(schema.with_defaults(given)):
            if problem.field not in gone:
                yield _("The input no longer fits: %(problem)s") % {"problem": problem}
    calls = [ExpectedCall(each) if isinstance(each, str) else each for each in case.expect.tools or ()]
    for name in sorted({each.name for each in calls} | {each.tool for each in case.tool_results}):
        if name not in reach.tools:
            yield _("The agent has no tool `%(name)s`.") % {"name": name}
    for call in calls:
        if known := call.name in reach.tools and reach.tools[call.name].input.get("properties"):
            for name in sorted((call.arguments | call.one_of).keys() - known.keys()):
                yield _("`%(tool)s` has no argument `%(name)s`.") % {"tool": call.name, "name": name}
    for result in case.tool_results:
        if result.status < 400 and result.tool in outputs and (found := outputs[result.tool].problems(result.result)):
            message = _("A recorded result no longer fits the output of `%(tool)s`: %(problem)s")
            yield message % {"tool": result.tool, "problem": found[0]}
    for fault in case.faults:
        if fault.at not in reach.tools and fault.at not in reach.manifest.nodes:
            yield _("A fault is aimed at `%(name)s`, which the agent does not have.") % {"name": fault.at}


def _left_behind(dataset: DatasetVersion, version: AgentVersion) -> Iterator[Reason]:
    age = timezone.now() - dataset.created_at
    if age < LONG:
        return
    since = {"created_at__gt": dataset.created_at}
    if saved := AgentVersion.objects.filter(resource=version.resource_id, **since).count():
        message = _("It is unchanged for %(days)d days, in which versions of the agent were saved: %(count)d.")
        yield Reason(message % {"days": age.days, "count": saved}, [])
    served = Run.objects.filter(agent=version.resource_id, environment="prod", **since).exclude(rehearsed())
    if served[MUCH_TRAFFIC - 1 :].exists():
        message = _("It is unchanged for %(days)d days, in which the agent served %(count)d runs or more.")
        yield Reason(message % {"days": age.days, "count": MUCH_TRAFFIC}, [])


def reasons(dataset: DatasetVersion, version: AgentVersion) -> list[Reason]:
    reach = Reach.of(version)
    outputs = {name: Schema(tool.output) for name, tool in reach.tools.items() if tool.output}
    found = defaultdict(list)
    for number, case in enumerate(dataset.spec.cases, 1):
        for message in dict.fromkeys(_misfits(case, reach, outputs)):
            found[message].append(number)
    return [*_left_behind(dataset, version), *(Reason(*each) for each in found.items())][:MOST_REASONS]
