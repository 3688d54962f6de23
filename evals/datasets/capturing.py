"""From a run, and the conversation that led to it, to a case. A dataset is stored readable, so all of it is masked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from evals.datasets import actions
from evals.datasets.models import Dataset, DatasetVersion
from evals.datasets.spec import Case, Expect, ExpectedCall, ToolResult
from reins.core.errors import Conflict, NotFound
from runs.engine import events as e
from runs.engine import records
from runs.engine.recording import history_before, name_of, redactor_for
from runs.models import Run
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.roles import Permission

MOST_TURNS = 21
LONGEST_ARGUMENT = 64  # anything longer is prose, which a model never words the same way twice


@dataclass(frozen=True)
class Captured:
    version: DatasetVersion
    number: int  # of the case, from 1
    masked: list[str]  # the places where masking changed something
    is_new: bool = True


def _differing(original: Any, masked: Any, path: str) -> Iterator[str]:
    if isinstance(original, dict) and isinstance(masked, dict) and original.keys() == masked.keys():
        for key in masked:
            yield from _differing(original[key], masked[key], f"{path}.{key}")
    elif original != masked:
        yield path


class _Reading:
    def __init__(self, run: Run) -> None:
        self.redactor = redactor_for(manifest_of(run.tenant_id, run.version_id), history_before(run))
        self.inputs: list[dict[str, Any]] = []
        self.calls: dict[int, ExpectedCall] = {}  # of the latest turn
        self.results: list[ToolResult] = []
        self.masked: list[str] = []
        self.rejected = False

    def turn(self, run: Run, events: list[e.Event], *, last: bool) -> None:
        manifest, self.calls, results = manifest_of(run.tenant_id, run.version_id), {}, []
        for event in events:
            self.redactor.learn(event, manifest)
        for event in events:
            self.rejected |= last and isinstance(event, e.ApprovalRejected)
            if not isinstance(event, e.RunStarted | e.ToolRequested | e.ToolCompleted):
                continue
            original = event.content()
            masked = self.redactor.json(original, event.schema(manifest))
            if isinstance(event, e.RunStarted):
                self.masked += _differing(original, masked, "input" if last else f"earlier[{len(self.inputs)}]")
                self.inputs.append(masked)
            elif isinstance(event, e.ToolRequested):
                self.masked += _differing(original, masked, f"{name_of(event.tool)}.arguments")
                kept = {name: each for name, each in masked.items() if each == original.get(name)}
                brief = {name: each for name, each in kept.items() if len(str(each)) <= LONGEST_ARGUMENT}
                self.calls[event.call] = ExpectedCall(name_of(event.tool), brief)
            elif call := self.calls.get(event.call):
                self.masked += _differing(original, masked, f"{call.name}.result")
                results.append(ToolResult(call.name, masked, call.arguments or None, event.status))
        # The first result that fits a call answers it, and the last turn is the one that is scored.
        self.results = results + [each for each in self.results if each not in results]


def _case(run: Run) -> tuple[Case, list[str]]:
    if run.parent_id:
        raise Conflict(_("This run was called by another agent. Capture the run that called it."))
    if not run.has_ended:
        raise Conflict(_("This run has not ended yet."))
    before = run.conversation.runs.filter(parent=None, created_at__lte=run.created_at).order_by("-created_at")
    turns = list(before[:MOST_TURNS])[::-1]
    loaded = records.load(each.pk for each in turns)
    if run.pk not in loaded:
        raise Conflict(_("This run's originals were purged, and a case needs more than the summaries that remain."))
    reading = _Reading(run)
    for turn in turns:
        if turn.pk in loaded:
            reading.turn(turn, loaded[turn.pk], last=turn.pk == run.pk)
    case = Case(
        reading.inputs[-1],
        str(run),
        earlier=reading.inputs[:-1],
        expect=Expect(tools=[call if call.arguments else call.name for call in reading.calls.values()]),
        tags=["captured", "masked"] if reading.masked else ["captured"],
        tool_results=reading.results,
        approvals="reject" if reading.rejected else "approve",
    )
    return case, list(dict.fromkeys(reading.masked))


def default_name(run: Run) -> str:
    return f"{run.agent.name[:55]}-captured"


@action
def capture(run: Run, dataset: Dataset | None = None, *, actor: Actor) -> Captured:
    """By default into AGENT-captured. A run that the dataset has already is left as it was edited."""
    actor.require(Permission.EDIT_DATASETS)
    if not Run.objects.visible_to(actor).filter(pk=run.pk).exists():
        raise NotFound.at("run_id", _("There is no such run."))
    actor.require(Permission.REPLAY_RUNS, run.agent)  # which also shows whole results, masked
    case, masked = _case(run)
    dataset = dataset or Dataset.objects.filter(name=default_name(run)).first()
    if dataset is None:
        dataset = actions.save_dataset({"name": default_name(run), "cases": []}, based_on=0, actor=actor).resource
    newest = actions.locked(dataset, None, actor)
    for number, each in enumerate(newest.spec.cases, 1):
        if each.name == case.name:
            return Captured(newest, number, masked, is_new=False)
    version: Any = actions.add_cases(dataset, [case], actor=actor).version
    record(actor, "run.captured", run, dataset=str(version), masked=masked)
    return Captured(version, version.size, masked)
