"""An order as pages and the API tell it."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from evals.gates.resolving import changes_since
from evals.gates.spec import Stage
from evals.releases import rule, traffic
from evals.releases.models import UNDER_WAY, Release, Status
from evals.releases.watching import METRICS, figure
from reins.core.specs import plain


def _scope(stage: Stage) -> Iterator[str]:
    if stage.shadow:
        yield _("copies of real traffic, with writes simulated")
    if stage.percent:
        yield _("%(percent)g%% of people") % {"percent": stage.percent}
    for label, names in ((_("projects"), stage.projects), (_("groups"), stage.groups), (_("tenants"), stage.tenants)):
        if names:
            yield f"{label} {', '.join(names)}"


def stages(release: Release) -> list[dict[str, Any]]:
    daily = traffic.runs_a_day(release) if release.stages and release.status in UNDER_WAY else 0
    found = []
    for index, stage in enumerate(release.stages):
        current = release.status == Status.ROLLING and index == release.stage
        stopped = index == release.stage and not current
        hours = traffic.expected_hours(release.stages, index, daily)
        found.append(
            {
                "definition": plain(stage),
                "scope": "; ".join(_scope(stage)),
                "state": "current"
                if current
                else "stopped"
                if stopped
                else "done"
                if index < release.stage
                else "planned",
                "runs": traffic.of(release, shadow=stage.shadow).stage_runs if current else None,
                "min_runs": stage.min_runs,
                "max_hours": stage.max_hours,
                "expected_hours": hours,
            }
        )
    return found


def metrics(release: Release) -> list[dict[str, Any]]:
    """Of the shadow runs for an order that got no further, and otherwise of real ones."""
    if release.previous_id is None or release.evaluation_id is None or release.stage < 0:
        return []
    shadow = rule.is_shadow(release.stages, release.stage)
    ours, live = traffic.of(release, shadow=shadow).samples()
    return [
        {
            "metric": each.metric,
            "label": METRICS[each.metric],
            "candidate": each.candidate,
            "live": each.live,
            "shown": [figure(each.metric, value) for value in (each.candidate, each.live)],
            "in_doubt": each.chance <= rule.DOUBT,
            "candidate_runs": len(ours.success),
            "live_runs": len(live.success),
        }
        for each in rule.compare(ours, live, release.thresholds)
        if each.metric in (rule.SHADOW_ALLOWANCE if shadow else rule.ALLOWANCE)
    ]


def dataset_changes(release: Release) -> dict[str, Any]:
    """Since the version that it replaces passed. Builders edit the cases that they are then tested on."""
    passed = Release.objects.filter(version=release.previous_id, created_at__lt=release.created_at)
    earlier = passed.exclude(evaluation=None).exclude(approved_at=None).order_by("id").last()
    if earlier is None or release.evaluation_id is None:
        return {}
    return changes_since(earlier.terms["datasets"].values(), release.terms["datasets"].values())
