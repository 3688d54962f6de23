"""How far a run has come. What remains is an estimate: the longest way on, with no further turn of a loop."""

from collections import Counter
from dataclasses import dataclass
from graphlib import TopologicalSorter

from agents import nodes as n
from agents.flow_checks import edges
from agents.layout import returning
from agents.manifest import manifest_of
from runs.models import Run, Status


@dataclass(frozen=True)
class Progress:
    done: int
    remaining: int
    node: str | None  # where the run is, until it has ended for good

    @property
    def total(self) -> int:
        return self.done + self.remaining


def _size(name: str, node: n.Node, items: dict[str, int]) -> int:
    if not isinstance(node, n.Container):
        return 1
    return items.get(name, 1) * sum(_size(*each, items) for each in node.nodes.items())


def _longest_way(flow: n.Flow, position: str, items: dict[str, int]) -> int:
    graph = {name: [to for _, to, normal in edges(flow.nodes[name]) if normal] for name in (position, *flow.nodes)}
    back = returning(graph)
    onward = {name: [to for to in targets if (name, to) not in back] for name, targets in graph.items()}
    lengths: dict[str, int] = {}
    for name in TopologicalSorter(onward).static_order():
        lengths[name] = _size(name, flow.nodes[name], items) + max(map(lengths.__getitem__, onward[name]), default=0)
    return lengths[position]


def progress_of(run: Run) -> Progress:
    """In nodes, where a container counts as those inside it. One query for a flow, and none for a simple agent."""
    manifest = manifest_of(run.tenant_id, run.version_id)
    flow, position = manifest.flow, manifest.flow.start
    done, items = Counter[str](), dict[str, int]()
    events = run.events.filter(type__in=("node.completed", "loop.started"), seq__lte=run.seq).order_by("seq")
    rows = events.values_list("data__node", "data__next", "data__count") if manifest.spec.flow else []
    for name, following, count in rows:
        if count is not None:
            items[name] = count
        elif not isinstance(manifest.nodes.get(name), n.Container):
            done.update(("run", "visit"))
        if following:
            position, done["visit"] = following, 0
    if run.has_ended and not run.can_continue:
        last = run.status == Status.SUCCEEDED and not isinstance(flow.nodes[position], n.Container)
        return Progress(done["run"] + last, 0, None)
    return Progress(done["run"], max(_longest_way(flow, position, items) - done["visit"], 1), position)
