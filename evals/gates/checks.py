"""Gates that could not work, or that anything would pass."""

import re
from collections.abc import Iterator
from datetime import datetime

from django.utils.translation import gettext as _

from evals.datasets.models import DatasetVersion
from evals.gates.spec import BUILTIN, JUDGED, METRICS, GateSpec, Stage, Threshold
from reins.core.errors import Problem, within
from reins.core.specs import plain
from tenants.models import Group, Project
from tools.llm.models import ModelVersion

UNBOUNDED = ("p95_latency_s", "cost_per_run_usd")  # the other metrics are shares of the cases


def _threshold(metric: str, threshold: Threshold) -> Iterator[Problem]:
    bounds = plain(threshold)
    if metric not in METRICS and not re.fullmatch(r"code\.\w{1,64}", metric):
        yield Problem("", _("There is no such metric. Use %(all)s, or code.NAME.") % {"all": ", ".join(METRICS)})
    elif not bounds:
        yield Problem("", _("Give at least one of min, max, max_drop and max_increase."))
    elif threshold.min is not None and threshold.max is not None and threshold.min > threshold.max:
        yield Problem("min", _("This is above `max`, so nothing could pass."))
    elif metric in METRICS:
        for bound, value in bounds.items():
            if value < 0:
                yield Problem(bound, _("This metric is never negative."))
            elif value > 1 and metric not in UNBOUNDED:
                yield Problem(bound, _("This metric is a share from 0 to 1. Write 90 percent as 0.9."))


def _start(stage: Stage) -> datetime | None:
    try:
        time = datetime.fromisoformat(stage.not_before or "")
    except ValueError:
        return None
    return time if time.tzinfo else None


def _rollout(field: str, stages: list[Stage]) -> Iterator[Problem]:
    percent, latest, canary = 0.0, None, False
    for index, stage in enumerate(stages):
        here = f"{field}[{index}]"
        selects = bool(stage.percent or stage.projects or stage.groups or stage.tenants)
        if stage.shadow == selects:
            yield Problem(here, _("A stage is either shadow, or a canary by percent, projects, groups or tenants."))
        elif stage.shadow and canary:
            yield Problem(here, _("A shadow stage comes before every canary."))
        canary |= selects
        if stage.percent and stage.percent < percent:
            yield Problem(f"{here}.percent", _("An earlier stage already reaches %(share)g%%.") % {"share": percent})
        percent = max(percent, stage.percent or 0)
        if stage.not_before is not None:
            if (start := _start(stage)) is None:
                yield Problem(f"{here}.not_before", _("Write a time with its zone, as in 2030-01-31T09:00:00+08:00."))
            elif latest and start < latest:
                yield Problem(f"{here}.not_before", _("This is before the start of an earlier stage."))
            latest = start or latest
        for kind, model in (("projects", Project), ("groups", Group)):
            if names := set(getattr(stage, kind)):
                for name in sorted(names - set(model.objects.filter(name__in=names).values_list("name", flat=True))):
                    yield Problem(f"{here}.{kind}", _("There is none named %(name)s.") % {"name": name})


def _references(spec: GateSpec) -> Iterator[Problem]:
    names = [reference.partition("@")[0] for reference in spec.datasets]
    for index, reference in enumerate(spec.datasets):
        if names.index(names[index]) != index:
            yield Problem(f"datasets[{index}]", _("%(name)s is listed twice.") % {"name": names[index]})
        elif reference != BUILTIN and not DatasetVersion.find(DatasetVersion.objects.defer("document"), reference):
            yield Problem(f"datasets[{index}]", _("There is no dataset %(name)s.") % {"name": reference})
    if spec.judge:
        judge = ModelVersion.find(ModelVersion.objects.all(), spec.judge)
        if judge is None or judge.spec.purpose != "chat":
            yield Problem("judge", _("There is no chat model %(name)s.") % {"name": spec.judge})


def problems(spec: GateSpec) -> Iterator[Problem]:
    yield from _references(spec)
    for metric, threshold in spec.thresholds.items():
        yield from within(f"thresholds.{metric}", _threshold(metric, threshold))
    if not spec.thresholds:
        yield Problem("thresholds", _("Set at least one threshold, or every version would pass."))
    elif spec.judge and set(spec.thresholds) <= set(JUDGED):
        message = _("A judge alone cannot pass a gate. Add a threshold that it does not decide, such as tool_choice.")
        yield Problem("thresholds", message)
    yield from _rollout("rollout", spec.rollout)
    yield from _rollout("knowledge_rollout", spec.knowledge_rollout or [])
