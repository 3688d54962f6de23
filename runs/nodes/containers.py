"""Nodes that hold others: `parallel` runs one DAG, and `for_each` one for every item of a list."""

from collections.abc import Callable
from dataclasses import replace

from agents import nodes as n
from reins.core.templating import fill
from runs.engine import events as e
from runs.engine.plan import Fault
from runs.engine.state import Step
from runs.nodes.place import Place, Result, bounded

MOST_ITEMS = 1000

Visit = Callable[[Place], None]


def _failure(place: Place) -> e.NodeFailed | None:
    inside = (step.failure for step in place.plan.state.fatal.get(place.key, ()))
    return next((failure for failure in inside if failure and failure.then == "fail"), None)


def _ends_run(place: Place, failure: e.NodeFailed) -> bool:
    if failure.kind == "configuration":
        return True
    holds = failure.kind == "denied" or (failure.kind == "transient" and place.plan.run.parent_id)
    return all(node.on_error == "fail" or (node.on_error is None and not holds) for node in (*place.around, place.node))


def _is_busy(step: Step) -> bool:
    return step.begun and not step.completed and not (step.failure and step.failure.then == "fail")


def _run_dag(container: Place, place: Place, node: n.Container, visit: Visit) -> list[Step]:
    """Nodes come in an order that respects `needs`, so one pass starts everything that can start."""
    steps: dict[str, Step] = {}
    for name in place.plan.manifest.dag_order[place.name]:
        failure = _failure(container)
        halted = place.halted or bool(failure and _ends_run(container, failure))
        key, around = f"{place.key}/{name}", (*place.around, node)
        inner = replace(place, key=key, name=name, node=node.nodes[name], around=around, halted=halted)
        steps[name] = step = inner.step
        needed = [steps[need].completed for need in inner.node.needs]
        if step.begun or (all(needed) and not failure and not halted):
            if not step.completed and any(each and each.how == "rejected" for each in needed):
                scope = inner.scopes[-1]
                place.plan.emit(e.NodeCompleted(step=inner.key, node=name, output=None, how="rejected", scope=scope))
            visit(inner)
    return list(steps.values())


def _raise_failure(place: Place, *, busy: bool) -> None:
    """A run that goes on by another edge first lets what has begun finish. One that ends waits only for its writes."""
    failure = _failure(place)
    if failure and (not busy or (_ends_run(place, failure) and not place.plan.state.awaits_effects)):
        raise Fault(failure.error_class, failure.kind, failure.error)


def parallel(place: Place, node: n.ParallelNode, visit: Visit) -> Result | None:
    steps = _run_dag(place, place, node, visit)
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
        place.plan.emit(e.LoopStarted(step=place.key, node=place.name, count=len(items), items=bounded(items, "items")))
    return place.step.items or []


def for_each(place: Place, node: n.ForEachNode, visit: Visit) -> Result | None:
    step, items = place.step, _items(place, node)
    busy, position = False, 0
    while position < node.concurrency:
        if position == len(step.open_items):
            if step.next_item == len(items):
                break
            step.open_items.append(step.next_item)
            step.next_item += 1
        index = step.open_items[position]
        key = f"{place.key}/{index}"
        one = replace(place, key=key, scopes=(*place.scopes, key), loop={"item": items[index], "index": index})
        steps = _run_dag(place, one, node, visit)
        if all(each.completed for each in steps):
            del step.open_items[position]
        else:
            busy |= any(map(_is_busy, steps))
            position += 1
    _raise_failure(place, busy=busy)
    return None if step.open_items else Result({})
