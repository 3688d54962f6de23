"""What every node shares: its condition, its failures, and the edge that it leaves by."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from agents import nodes as n
from reins.core.templating import TemplateFault, fill, holds
from runs.engine import events as e
from runs.engine import spend
from runs.engine.events.knowledge import RetrievalCompleted
from runs.engine.plan import Fault, Stop
from runs.nodes import agent, approval, code, containers, llm, release, retrieve, tool
from runs.nodes.place import Place, Result, bounded

MOST_STEPS = 10_000


def _branch(place: Place, node: n.BranchNode) -> Result:
    chosen = next((case.next for case in node.cases if holds(case.when, place.context)), node.otherwise)
    return Result({}, next=chosen)


def _end(place: Place, node: n.EndNode) -> Result:
    return Result(bounded(fill(node.output, place.context), "output"))


# Each answers None while it has something to wait for, and may raise Fault.
ADVANCE: dict[type[n.Node], Callable[[Place, Any], Result | None]] = {
    n.LlmNode: llm.advance,
    n.ToolNode: tool.advance,
    n.CodeNode: code.advance,
    n.RetrieveNode: retrieve.advance,
    n.ApprovalNode: approval.advance,
    n.AgentNode: agent.advance,
    n.BranchNode: _branch,
    n.EndNode: _end,
    n.ParallelNode: lambda place, node: containers.parallel(place, node, visit),
    n.ForEachNode: lambda place, node: containers.for_each(place, node, visit),
}


def _advance(place: Place) -> Result | None:
    plan, node = place.plan, place.node
    if not place.step.begun:
        if len(plan.state.completed) >= MOST_STEPS:
            raise Fault("agent", "configuration", f"A run may take at most {MOST_STEPS} steps.")
        if node.max_visits and plan.state.visits[place.name] >= node.max_visits:
            raise Fault("agent", "invalid", f"It has been visited {node.max_visits} times, its `max_visits`.")
        if node.optional and spend.is_near_limit(plan):
            return Result(None, "skipped")
    # A person's retry grants one more visit, but the condition may be the very thing that failed.
    if node.when and (place.step.retried or not place.step.begun) and not holds(node.when, place.outer_context()):
        return Result(None, "skipped")
    result = ADVANCE[type(node)](place, node)
    return release.outside_result(place, result) if result and isinstance(node, n.ToolNode | n.AgentNode) else result


def _consequence(place: Place, fault: Fault) -> Literal["hold", "fail", "go_on"]:
    choice = place.node.on_error
    if fault.kind == "configuration":
        return "fail"
    if choice is None:
        writes = isinstance(place.node, n.ToolNode) and place.plan.manifest.tools[place.node.tool].spec.writes
        # A called agent cannot be a dead letter: its caller would go on without it.
        stranded = fault.kind == "transient" and place.plan.run.parent_id and not place.inner
        return "hold" if writes or fault.kind == "denied" or stranded else "fail"
    return "hold" if choice == "hold" else "fail" if choice == "fail" else "go_on"


def _attempt(place: Place) -> Result | None:
    try:
        try:
            return _advance(place)
        except TemplateFault as error:
            raise Fault("agent", "invalid", f"A template failed: {error}") from None
    except Fault as fault:
        named = f"{place.name}: {fault}" if place.plan.manifest.spec.flow else str(fault)
        then = _consequence(place, fault)
        place.plan.emit(
            e.NodeFailed(
                step=place.key, node=place.name, error=named, error_class=fault.error_class, kind=fault.kind, then=then
            )
        )
        return None


def _after_failure(place: Place, failure: e.NodeFailed) -> Result | None:
    recovery, choice = place.step.recovery, place.node.on_error
    if failure.then == "go_on":
        return Result(None, "failed", None if choice == "skip" else choice)
    if failure.then == "fail" or recovery is None:
        return None
    if recovery.action == "compensate":
        # Of the one kind that no container around the node can catch.
        place.plan.emit(msgspec.structs.replace(failure, then="fail", kind="configuration"))
        return None
    return Result({"reference": recovery.note}) if recovery.action == "mark_done" else Result(None, "rejected")


def _succeed(place: Place, unchecked: dict[str, Any]) -> None:
    """Returns only while a guardrail waits."""
    if (output := release.final(place, unchecked)) is None:
        return
    if (schema := place.plan.manifest.output) and (problems := schema.problems(output)):
        raise Fault("agent", "invalid", f"The output misses its schema: {'; '.join(map(str, problems))}")
    release.cite(place, output)
    raise Stop(e.RunSucceeded(output=output, node=place.name))


def _finish(place: Place, result: Result) -> None:
    """A node with nowhere to go ends the run: with its output, or by failing, so that writes can still be undone."""
    plan, step = place.plan, place.step
    output = result.output or {}
    if step.items is not None and result.how == "done":
        output = plan.state.results(step)
    error_class: e.ErrorClass = "agent"
    if result.how == "rejected":
        error, error_class = f"{place.name} was rejected or skipped, and has no `rejected` edge.", "policy"
    elif result.how == "failed" and step.failure:
        error, error_class = step.failure.error, step.failure.error_class
    else:
        try:
            _succeed(place, output)
            return
        except Fault as fault:
            error, error_class = str(fault), fault.error_class
    plan.emit(
        e.NodeFailed(step=place.key, node=place.name, error=error, error_class=error_class, kind="invalid", then="fail")
    )


def visit(place: Place) -> None:
    """Take the node as far as it goes. Its step then says whether it has completed or failed."""
    step, node = place.step, place.node
    if step.completed:
        return
    result = None if step.failure else _attempt(place)
    if step.failure:
        result = _after_failure(place, step.failure)
    if result is None:
        return
    following = node.rejected if result.how == "rejected" else result.next or node.next
    if not place.inner and following is None:
        _finish(place, result)
        return
    completed = RetrievalCompleted if isinstance(node, n.RetrieveNode) else e.NodeCompleted
    place.plan.emit(
        completed(
            step=place.key,
            node=place.name,
            output=result.output,
            how=result.how,
            scope=place.scopes[-1],
            next=following,
            secret=isinstance(node, n.CodeNode | n.AgentNode) and bool(node.reads_secret),
        )
    )
