"""Places a directed graph in rows, top to bottom, with a lane for each edge that passes a row."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

GAP = 22
SWEEPS = 9
BACK_OFFSET = 44  # a returning edge meets its nodes beside the edges that lead on

Point = tuple[float, float]
Link = tuple[str, str, str]  # from, to and kind: those of one kind to one node share their lane


@dataclass
class Route:
    path: str
    label_at: Point
    returns: bool  # its path is drawn from its target


@dataclass
class Layout:
    width: float
    height: float
    corners: dict[str, Point]
    routes: list[Route]


@dataclass(eq=False)
class _Slot:
    row: int
    width: float = 0
    height: float = 0
    x: float = 0
    above: list["_Slot"] = field(default_factory=list)
    below: list["_Slot"] = field(default_factory=list)


def returning(graph: Mapping[str, Sequence[str]]) -> set[tuple[str, str]]:
    """The edges that close a loop, when the graph is walked from its first node."""
    found, seen = set(), set()
    for root in graph:
        path = {} if root in seen else {root: iter(graph[root])}
        seen.add(root)
        while path:
            name = next(reversed(path))
            target = next(path[name], None)
            if target is None:
                del path[name]
            elif target in path:
                found.add((name, target))
            elif target not in seen:
                seen.add(target)
                path[target] = iter(graph[target])
    return found


def _spread(row: list[_Slot], wanted: dict[_Slot, float]) -> None:
    """As near to where each wants to be as their widths allow: neighbours that collide move as one block."""
    row.sort(key=wanted.__getitem__)
    offsets, blocks = [0.0], list[list[float]]()
    for left, right in pairwise(row):
        offsets.append(offsets[-1] + (left.width + right.width) / 2 + GAP)
    for slot, offset in zip(row, offsets, strict=True):
        blocks.append([wanted[slot] - offset])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    starts = [start for block in blocks for start in [fmean(block)] * len(block)]
    for slot, start, offset in zip(row, starts, offsets, strict=True):
        slot.x = start + offset


def _arrange(rows: list[list[_Slot]]) -> None:
    for sweep in range(SWEEPS):
        for row in reversed(rows) if sweep % 2 else rows:
            wanted = {}
            for slot in row:
                near = slot.below if sweep % 2 else slot.above
                # Nodes line up with nodes before they give way to lanes.
                weights = [4 if bool(each.width) == bool(slot.width) else 1 for each in near]
                wanted[slot] = fmean([each.x for each in near], weights) if near else slot.x
            _spread(row, wanted)


def _route(chain: list[_Slot], tops: list[float], row_gap: float, *, returns: bool) -> Route:
    if len(chain) == 1:
        [slot] = chain
        x, y = slot.x + slot.width / 2, tops[slot.row] + slot.height / 2
        return Route(f"M{x:.0f},{y - 10:.0f}c22,-8 22,28 1,20", (x + 12, y + 26), returns=False)
    xs = [slot.x + (BACK_OFFSET if returns and slot.width else 0) for slot in chain]
    path, middles = f"M{xs[0]:.0f},{tops[chain[0].row] + chain[0].height:.0f}", []
    for (left, right), slot in zip(pairwise(xs), chain[1:], strict=True):
        end = tops[slot.row]
        middle = end - row_gap / 2 - 3
        path += f"V{end - row_gap:.0f}C{left:.0f},{middle:.0f} {right:.0f},{middle:.0f} {right:.0f},{end - 6:.0f}v6"
        middles.append(((left + right) / 2, middle))
    return Route(path, middles[-1 if returns else 0], returns)


def lay_out(sizes: Mapping[str, Point], links: Sequence[Link], *, row_gap: float) -> Layout:
    back = returning({name: [to for source, to, _ in links if source == name] for name in sizes})
    spans = [(to, source) if (source, to) in back else (source, to) for source, to, _ in links]
    above = {name: [upper for upper, lower in spans if lower == name != upper] for name in sizes}
    ranks: dict[str, int] = {}
    for name in TopologicalSorter(above).static_order():
        ranks[name] = max((ranks[each] + 1 for each in above[name]), default=0)
    slots: dict[Hashable, _Slot] = {name: _Slot(ranks[name], *size) for name, size in sizes.items()}
    chains = []
    for (upper, lower), (source, to, kind) in zip(spans, links, strict=True):
        lane = (to, kind, (source, to) in back)
        passed = [slots.setdefault((lane, row), _Slot(row)) for row in range(ranks[upper] + 1, ranks[lower])]
        chains.append([slots[upper]] if upper == lower else [slots[upper], *passed, slots[lower]])
    for first, second in dict.fromkeys(pair for chain in chains for pair in pairwise(chain)):
        first.below.append(second)
        second.above.append(first)
    by_row = defaultdict(list)
    for slot in slots.values():
        by_row[slot.row].append(slot)
    rows = [by_row[number] for number in sorted(by_row)]
    _arrange(rows)
    left = min(slot.x - slot.width / 2 for slot in slots.values())
    for slot in slots.values():
        slot.x -= left
    tops = [0.0]
    for row in rows:
        tops.append(tops[-1] + max(slot.height for slot in row) + row_gap)
    return Layout(
        width=max(slot.x + slot.width / 2 for slot in slots.values()),
        height=tops[-1] - row_gap,
        corners={name: (slots[name].x - slots[name].width / 2, tops[ranks[name]]) for name in sizes},
        routes=[
            _route(chain, tops, row_gap, returns=link[:2] in back) for chain, link in zip(chains, links, strict=True)
        ],
    )
