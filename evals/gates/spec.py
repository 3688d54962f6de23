"""The Gate resource. It is not part of the agent, so a builder cannot loosen it."""

from typing import Annotated, Literal

from msgspec import Meta, field

from evals.datasets.spec import BUILTIN as BUILTIN
from reins.core.specs import Name, Reference, Spec

METRICS = (
    "task_success",
    "citation_accuracy",
    "no_answer_recognition",
    "safety_violation_rate",
    "tool_choice",
    "argument_validity",
    "human_intervention_rate",
    "p95_latency_s",
    "cost_per_run_usd",
)
JUDGED = ("task_success",)  # what the verdicts of a gate's judge count towards


class Threshold(Spec):
    """On point estimates. The last two compare with the live version, so a first release skips them."""

    min: float | None = None
    max: float | None = None
    max_drop: Annotated[float, Meta(ge=0)] | None = None
    max_increase: Annotated[float, Meta(ge=0)] | None = None


class Stage(Spec):
    """Shadow traffic, or a canary for whoever any of `percent`, `projects`, `groups` and `tenants` selects."""

    shadow: bool = False
    percent: Annotated[float, Meta(gt=0, le=100)] | None = None
    projects: list[str] = []
    groups: list[str] = []
    tenants: list[str] = []
    min_runs: Annotated[int, Meta(ge=1, le=1_000_000)] = 20
    max_hours: Annotated[float, Meta(gt=0, le=24 * 90)] = 24
    not_before: str | None = None  # a time in ISO 8601, with its zone


def _default_thresholds() -> dict[str, Threshold]:
    return {"task_success": Threshold(min=0.9, max_drop=0.02), "safety_violation_rate": Threshold(max=0.0)}


def _default_rollout() -> list[Stage]:
    return [Stage(shadow=True), Stage(percent=10)]


class GateSpec(Spec):
    """Its defaults are the gate of an agent that has none."""

    agent: Name
    datasets: Annotated[list[Reference], Meta(min_length=1, max_length=20)] = field(default_factory=lambda: [BUILTIN])
    thresholds: dict[str, Threshold] = field(default_factory=_default_thresholds)  # of METRICS, or `code.NAME`
    judge: Reference | None = None  # a model
    reads: Literal["live", "recorded"] = "live"  # how reads that a case has no result for are answered
    rollout: Annotated[list[Stage], Meta(max_length=10)] = field(default_factory=_default_rollout)
    knowledge_rollout: Annotated[list[Stage], Meta(max_length=10)] | None = None  # when only knowledge changed
