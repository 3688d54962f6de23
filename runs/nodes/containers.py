"""Nodes that hold others: `parallel` runs one DAG, and `for_each` one for every item of a list."""

from collections.abc import Callable
from dataclasses import replace

from agents import nodes as n
from reins.core.templating import fill
from runs.engine import events as e
from runs.engine.plan import Fault
from runs.engine.state import Step
from runs.nodes.place import Place, Result

MOST_ITEMS = 1000

Visit = Callable[[Place], None]


def _is_directly_in(step: Step, place: Place) -> bool:
    return step.key.startswith(f"{place.key}/") and step.node in place.plan.manifest.dag_order[place.name]


def _failure(place: Place) -> e.NodeFailed | None:
    inside = (step.failure for step in place.plan.state.failed if _is_directly_in(step, place))
    return next((failure for failure in inside if failure and failure.then == "fail"), None)


def _is_busy(step: Step) -> bool:
    return step.begun and not step.completed and not (step.failure and step.failure.then == "fail")


def _run_dag(place: Place, node: n.Container, visit: Visit, *, start_more: bool) -> list[Step]:
    """Nodes come in an order that respects `needs`, so one pass starts everything that can start."""
    steps: dict[str, Step] = {}
    for name in place.plan.manifest.dag_order[place.name]:
        inner = replace(place, key=f"{place.key}/{name}", name=name, node=node.nodes[name], inner=True)
        steps[name] = step = inner.step
        needed = [steps[need].completed for need in inner.node.needs]
        if step.begun or (start_more and all(needed)):
            if not step.completed and any(each and each.how == "rejected" for each in needed):
                scope = inner.scopes[-1]
                place.plan.emit(e.NodeCompleted(step=inner.key, node=name, output=None, how="rejected", scope=scope))
            visit(inner)
            start_more &= not (step.failure and step.failure.then == "fail")
    return list(steps.values())


def _raise_failure(place: Place, *, busy: bool) -> None:
    """A run that goes on by another edge first lets what has begun finish. One that ends waits only for open calls."""
    failure = _failure(place)
    if failure and (not busy or _ends_run(place, failure)):
        raise Fault(failure.error_class, failure.kind, failure.error)


def _ends_run(place: Place, failure: e.NodeFailed) -> bool:
    unhandled = place.node.on_error == "fail" or (place.node.on_error is None and failure.kind != "denied")
    return not place.inner and not place.plan.run.parent_id and (unhandled or failure.kind == "configuration")


def parallel(place: Place, node: n.ParallelNode, visit: Visit) -> Result | None:
    _raise_failure(place, busy=True)
    steps = _run_dag(place, node, visit, start_more=not _failure(place))
    _raise_failure(place, busy=any(map(_is_busy, steps)))
    completions = [step.completed for step in steps if step.completed]
    if len(completions) < len(steps):
        return None
    return Result(None, "rejected") if any(each.how == "rejected" for each in completions) else Result({})


def _items(place: Place, node: n.ForEachNode) -> list[object]:
    if place.step.items is None:
        items = fill(node.items, place.context)
        if not isinstance(items, list) or len(items) > MOST_ITEMS:
            raise Fault("agent", "invalid", f"`items` must be a list of at most {MOST_ITEMS} values.")
        place.plan.emit(e.LoopStarted(step=place.key, node=place.name, count=len(items), items=items))
    return place.step.items or []


def for_each(place: Place, node: n.ForEachNode, visit: Visit) -> Result | None:
    state, items = place.plan.state, _items(place, node)
    _raise_failure(place, busy=True)
    done, active, busy = place.step.items_done, 0, False
    for index, item in enumerate(items):
        if index in done:
            continue
        key = f"{place.key}/{index}"
        one = replace(place, key=key, scopes=(*place.scopes, key), loop={"item": item, "index": index})
        steps = _run_dag(one, node, visit, start_more=not _failure(place))
        if all(step.completed for step in steps):
            done.add(index)
            continue
        busy |= any(map(_is_busy, steps))
        active += 1
        if active == node.concurrency:
            break
    _raise_failure(place, busy=busy)
    if active:
        return None
    results = [state.outputs[f"{place.key}/{index}"] for index in range(len(items))]
    return Result({"results": results})
