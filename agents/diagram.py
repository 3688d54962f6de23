"""A flow as boxes and arrows. It shows names and structure only, so readers who may not see prompts can see it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents import nodes as n
from agents.flow_checks import edges
from agents.layout import Route, lay_out

MOST_NODES = 200
WIDTH, HEIGHT, PADDING = 168, 44, 12
KINDS = {
    "llm": ("sparkles", gettext_lazy("Model")),
    "tool": ("tool", gettext_lazy("Tool")),
    "code": ("code", gettext_lazy("Code")),
    "retrieve": ("book", gettext_lazy("Knowledge")),
    "approval": ("user-check", gettext_lazy("Approval")),
    "agent": ("robot", gettext_lazy("Agent")),
    "branch": ("git-branch", gettext_lazy("Branch")),
    "end": ("flag", gettext_lazy("End")),
    "parallel": ("stack-2", gettext_lazy("In parallel")),
    "for_each": ("list", gettext_lazy("For each item")),
}


class Mark(NamedTuple):
    """How a node stands in a run."""

    tone: str
    state: str
    anchor: str  # the id of its row in the trace


@dataclass
class Arrow:
    to: str
    kind: str
    label: str
    route: Route
    taken: bool


@dataclass
class Box:
    name: str
    icon: str
    detail: str
    mark: Mark | None
    inside: "Drawing | None"
    width: float = WIDTH
    height: float = HEIGHT
    x: float = 0
    y: float = 0
    arrows: list[Arrow] = field(default_factory=list)


@dataclass
class Drawing:
    boxes: list[Box]
    width: float
    height: float


def kind_of(node: n.Node) -> tuple[str, str]:
    """Its icon and its label."""
    icon, label = KINDS[str(node.__struct_config__.tag)]
    return icon, str(label)


def _links(name: str, node: n.Node) -> Iterator[tuple[str, str, str, str]]:
    yield from ((need, name, "next", "") for need in node.needs)
    labels = {"else": _("else"), "rejected": _("rejected"), "on_error": _("on error"), "next": ""}
    for number, (edge, target, _has_output) in enumerate(edges(node), 1):
        kind = edge if edge in ("rejected", "on_error") else "next"
        yield name, target, kind, labels.get(edge, _("case %(number)d") % {"number": number})


def _box(name: str, node: n.Node, marks: Mapping[str, Mark]) -> Box:
    icon, label = kind_of(node)
    notes = [getattr(node, "tool", None) or getattr(node, "agent", None) or label]
    notes += [_("conditional")] * bool(node.when) + [f"≤ {node.max_visits}×"] * bool(node.max_visits)
    inside = draw(node.nodes, marks, row_gap=26) if isinstance(node, n.Container) else None
    box = Box(name, icon, " · ".join(notes), marks.get(name), inside)
    if inside:
        box.width, box.height = inside.width + 2 * PADDING, inside.height + HEIGHT + PADDING
    return box


def draw(
    nodes: Mapping[str, n.Node],
    marks: Mapping[str, Mark],
    taken: frozenset[tuple[str, str]] = frozenset(),
    row_gap: int = 42,
) -> Drawing:
    """The first of `nodes` is where it starts."""
    boxes = {name: _box(name, node, marks) for name, node in nodes.items()}
    links: dict[tuple[str, str], tuple[str, list[str]]] = {}
    for source, to, kind, label in (link for each in nodes.items() for link in _links(*each)):
        links.setdefault((source, to), (kind, []))[1].append(label)
    sizes = {name: (box.width, box.height) for name, box in boxes.items()}
    layout = lay_out(sizes, [(*ends, kind) for ends, (kind, _labels) in links.items()], row_gap=row_gap)
    for name, box in boxes.items():
        box.x, box.y = layout.corners[name]
    for ((source, to), (kind, labels)), route in zip(links.items(), layout.routes, strict=True):
        label = ", ".join(each or _("next") for each in labels) if any(labels) else ""
        boxes[source].arrows.append(Arrow(to, kind, label, route, (source, to) in taken))
    return Drawing(list(boxes.values()), layout.width, layout.height)
