from collections.abc import Iterable, Mapping
from typing import Any

from django import template

from agents.diagram import MOST_NODES, Mark, draw
from agents.nodes import Flow, walk

register = template.Library()


@register.inclusion_tag("diagram/flow.html")
def flow_diagram(
    flow: Flow | None, marks: Mapping[str, Mark] | None = None, taken: Iterable[tuple[str, str]] = ()
) -> dict[str, Any]:
    """Nothing for an agent without a flow. `marks` and `taken` are those of a run."""
    if flow is None:
        return {}
    count = sum(1 for _each in walk(flow.nodes))
    nodes = {flow.start: flow.nodes[flow.start]} | flow.nodes
    drawing = draw(nodes, marks or {}, frozenset(taken)) if count <= MOST_NODES else None
    return {"count": count, "most": MOST_NODES, "drawing": drawing, "live": marks is not None}
