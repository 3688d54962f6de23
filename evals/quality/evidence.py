"""A run as rules see it. It is masked before any rule runs, or a verdict would tell its author a hidden digit."""

from dataclasses import dataclass
from typing import Any, Self

import msgspec

from evals.quality.models import LONGEST_INTENT
from reins.core.masking import summary
from reins.core.templating import TemplateFault, fill
from runs.engine.recording import Recording, history_before, name_of
from runs.models import Run

OUTPUTS = ("node.completed", "run.succeeded")
READ = ("run.started", "tool.requested", "node.failed", *OUTPUTS)


def _masked_events(run: Run) -> list[dict[str, Any]]:
    """The readable record cuts long outputs short, so it serves only once the originals are gone."""
    if run.purged_at:
        return [{**each.data, "type": each.type} for each in run.events.filter(type__in=READ).order_by("seq")]
    events = Recording(run, history_before(run), masked=True).events.values()
    return [msgspec.to_builtins(each) for each in events if each.type in READ]


@dataclass(frozen=True)
class Evidence:
    outputs: list[tuple[str, dict[str, Any]]]  # in order, each with its node
    answer: tuple[str, dict[str, Any]] | None
    nodes: list[str]
    context: dict[str, Any]

    @classmethod
    def of(cls, run: Run) -> Self:
        events = _masked_events(run)
        visits = [each for each in events if each["type"] in (*OUTPUTS, "node.failed") and each.get("how") != "skipped"]
        outputs = [(each.get("node", ""), each["output"]) for each in visits if each.get("output") is not None]
        facts = {
            "status": run.status,
            "environment": run.environment,
            "cost_usd": float(run.cost_usd),
            "tokens": run.tokens,
            "seconds": ((run.finished_at or run.created_at) - run.created_at).total_seconds(),
            "metadata": run.metadata,
            "tools": [name_of(each["tool"]) for each in events if each["type"] == "tool.requested"],
        }
        context = {"input": events[0]["input"] if events else {}, "nodes": dict(outputs), "run": facts}
        answer = outputs[-1] if visits and visits[-1]["type"] == "run.succeeded" else None
        return cls(outputs, answer, sorted({each["node"] for each in visits if each.get("node")}), context)

    def intent(self, expression: str | None) -> str:
        if expression:
            try:
                found = [fill(expression if expression.startswith("{{") else f"{{{{ {expression} }}}}", self.context)]
            except TemplateFault:
                return ""  # this run did not reach the node that names it
        else:
            found = [
                each.get("intent") for each in (*(each[1] for each in self.outputs), self.context["run"]["metadata"])
            ]
        named = (str(each).strip() for each in found if isinstance(each, str | int))
        return summary(next(filter(None, named), ""), LONGEST_INTENT)
