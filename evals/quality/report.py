"""Counts by agent, version, intent or node, with 95% intervals."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

from django.db.models import Avg, Count, F, Func, QuerySet, StdDev, TextField, Value

from evals.evaluations.statistics import Estimate, Z, wilson
from evals.quality.filters import AT_NODE, SIGNALS
from evals.quality.models import BEST_SCORE, Assessment

MOST_GROUPS = 200
COUNTED = ("rated", "helpful", "not_helpful", "scored", "checked", "flagged", "good", "bad", "waiting")


def _each(column: str) -> Func:
    return Func(F(column), function="unnest", output_field=TextField())


GROUPS = {"agent": Value(""), "version": F("run__version__number"), "intent": F("intent"), "node": _each("nodes")}


def share(count: int, total: int) -> Estimate | None:
    return wilson(count, total) if total else None


def mean_score(mean: float, deviation: float, count: int) -> Estimate | None:
    """One more score at each end of the scale widens the interval, or two equal scores would look certain."""
    if not count:
        return None
    total = count + 2
    middle = (mean * count + 1 + BEST_SCORE) / total
    squares = count * (deviation**2 + mean**2) + 1 + BEST_SCORE**2
    half = Z * sqrt((squares - total * middle**2) / (total - 1) / total)
    return Estimate(mean, count, max(1, min(mean, middle - half)), min(BEST_SCORE, max(mean, middle + half)))


@dataclass(frozen=True)
class Line:
    agent: str
    group: str
    counts: dict[str, int]
    helpful: Estimate | None
    flagged: Estimate | None
    score: Estimate | None
    filter: dict[str, str]  # with a `signal`, it finds the runs behind a count


def _grouped(rows: QuerySet[Assessment], key: Any) -> Any:
    return rows.annotate(of=F("run__agent__name"), key=key).values("of", "key")


def _line(row: dict[str, Any], by: str) -> Line:
    counts, group = {name: row[f"n_{name}"] for name in COUNTED}, str(row["key"])
    narrower = {by: group} if group else {"no_intent": "true"} if by == "intent" else {}
    return Line(
        row["of"],
        group,
        counts,
        share(counts["helpful"], counts["rated"]),
        share(counts["flagged"], counts["checked"]),
        mean_score(row["mean"], row["deviation"], counts["scored"]),
        {"agent": row["of"], **narrower},
    )


def report(rows: QuerySet[Assessment], by: str) -> list[Line]:
    """The largest groups. A node has the feedback of the runs through it, and the checks of its own output."""
    counts = {f"n_{name}": Count("pk", filter=SIGNALS[name][1]) for name in COUNTED}
    grouped = _grouped(rows, GROUPS[by]).annotate(
        size=Count("pk"), mean=Avg("score"), deviation=StdDev("score"), **counts
    )
    found = list(grouped.order_by("-size", "of", "key")[:MOST_GROUPS])
    for name, column in AT_NODE.items() if by == "node" else ():
        at = {
            (each["of"], each["key"]): each["size"] for each in _grouped(rows, _each(column)).annotate(size=Count("pk"))
        }
        for row in found:
            row[f"n_{name}"] = at.get((row["of"], row["key"]), 0)
    return [_line(row, by) for row in sorted(found, key=lambda row: row["of"])]
