"""The runs that ops staff must see to, and what they need to know about each. All its text is masked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from django.db.models import Q
from django.utils.translation import gettext as _

from agents.manifest import Manifest, manifest_of
from agents.nodes import AgentNode, ToolNode
from runs.engine import events as e
from runs.engine import records
from runs.engine.state import State, Step
from runs.models import Event, Run, Status
from runs.nodes.compensation import undoable

_RUNS = Run.objects.select_related("agent", "requester", "version__resource").defer("version__document").order_by("-id")
# Each repeats the condition of its partial index.
HELD = _RUNS.filter(~Q(error=""), finished_at=None, status=Status.WAITING_USER)
DEAD_LETTERS = _RUNS.filter(dead_letter=True, purged_at=None, parent=None)

Kind = Literal["unknown_outcome", "failed_node", "dead_letter"]


@dataclass
class Hold:
    """The first thing that holds a run, which is what `resume_run` settles next."""

    run: Run
    kind: Kind
    node: str
    cause: str
    suggestion: str
    actions: list[e.Recovery]
    tool: str = ""
    call: int = 0
    arguments: dict[str, Any] | None = None
    checkpoint: Event | None = None  # the latest node or call that finished
    context: dict[str, Any] = field(default_factory=dict)

    @property
    def checkpoint_name(self) -> str | None:
        return (self.checkpoint.data.get("node") or self.checkpoint.data["tool"]) if self.checkpoint else None


def _suggestion(failure: e.NodeFailed) -> str:
    if failure.kind == "transient":
        return _("Its service kept failing. Retry once that is back.")
    if failure.kind == "denied":
        return _("It lacks a permission or an input. Have that granted or supplied, and retry.")
    if failure.error_class == "agent":
        return _("The flow itself is at fault, so a retry will probably fail alike. Tell whoever builds the agent.")
    return _("The call was answered, but not with success. Mend the cause in the other system and retry, or skip it.")


def _failed_node(run: Run, manifest: Manifest, state: State, step: Step, failure: e.NodeFailed) -> Hold:
    node, suggestion = manifest.nodes[step.node], _suggestion(failure)
    actions: list[e.Recovery] = ["retry", "skip", "terminate"]
    if isinstance(node, ToolNode | AgentNode):
        actions.append("mark_done")
    if undoable(manifest, state):
        actions.append("compensate")
    if "/" not in step.key and not node.rejected:
        suggestion += " " + _("Skipping ends the run, since this node has no `rejected` edge.")
    use = step.uses[0] if isinstance(node, ToolNode) and step.uses else None
    call = use and (use.edit.seq if use.edit else use.call)
    return Hold(run, "failed_node", step.node, failure.error, suggestion, actions, use.tool if use else "", call or 0)


def _hold(run: Run, state: State) -> Hold | None:
    manifest = manifest_of(run.tenant_id, run.version_id)
    if run.dead_letter:
        suggestion = _("Continue it once the cause is mended. Finished steps are not repeated.")
        node = state.position or manifest.flow.start
        return Hold(run, "dead_letter", node, run.error, suggestion, ["retry", "terminate"])
    for use in state.held_uses:
        suggestion = _("Check in the other system first. Reins will not send this call again unless you say so.")
        node = next((step.node for step in state.steps.values() if use in step.uses), "")
        actions: list[e.Recovery] = ["mark_done", "retry", "skip", "terminate"]
        call = use.edit.seq if use.edit else use.call
        return Hold(run, "unknown_outcome", node, use.held, suggestion, actions, use.tool, call)
    held = (_failed_node(run, manifest, state, step, step.failure) for step in state.held_steps if step.failure)
    return next(held, None)


def holds(runs: Sequence[Run]) -> list[Hold]:
    """In a fixed number of queries. A run that nothing holds is left out."""
    if not runs:
        return []
    loaded = records.load(run.pk for run in runs)
    found = [hold for run in runs if run.pk in loaded and (hold := _hold(run, State.of(loaded[run.pk][: run.seq])))]
    wanted = Q(type__in=("run.started", "node.completed", "tool.completed"))
    wanted |= Q(seq__in=[hold.call for hold in found])
    by_run = defaultdict(list)
    for event in Event.objects.filter(wanted, run__in=runs).order_by("seq"):
        by_run[event.run_id].append(event)
    for hold in found:
        for event in by_run[hold.run.pk]:
            _note(hold, event)
    return found


def _note(hold: Hold, event: Event) -> None:
    data = event.data
    if event.seq == hold.call:
        hold.arguments = data["arguments"]
    elif event.type == "run.started":
        hold.context["input"] = data["input"]
    elif event.type == "node.completed":
        hold.checkpoint = event
        if data["output"] and not data.get("scope"):
            hold.context[data["node"]] = data["output"]
    elif event.type == "tool.completed" and data["status"] < 400:
        hold.checkpoint = event
