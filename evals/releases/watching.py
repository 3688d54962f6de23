"""What the periodic job does for one release. It holds the agent's lock, so a second scheduler finds it done."""

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from evals.releases import moves, rule, traffic
from evals.releases.models import Copy, Release
from evals.releases.notices import tell_operators
from reins.core.errors import Invalid, NotReady, Refusal
from reins.core.ui.formats import NOTHING, duration, money
from runs.engine import records
from runs.engine.events import RunStarted
from runs.engine.script import Script
from runs.models import ENDED
from runs.rehearsals.actions import rehearse
from runs.rehearsals.models import Purpose
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record

MOST_SHADOWS_AT_ONCE = 25
METRICS = {
    "success": gettext_lazy("Success"),
    "handovers": gettext_lazy("Handovers to a person"),
    "tool_errors": gettext_lazy("Runs with tool errors"),
    "safety_blocks": gettext_lazy("Safety blocks"),
    "p95": gettext_lazy("Time in calls, p95"),
    "cache_hits": gettext_lazy("Cache hits"),
    "cost": gettext_lazy("Median cost"),
    "feedback": gettext_lazy("Unhelpful ratings"),
}


def figure(metric: str, value: float | None) -> str:
    if value is None:
        return NOTHING
    return duration(value) if metric == "p95" else money(value) if metric == "cost" else f"{value:.1%}"


def _in_words(cause: rule.Comparison) -> str:
    values = {"ours": figure(cause.metric, cause.candidate), "live": figure(cause.metric, cause.live)}
    return _("%(metric)s: %(ours)s against %(live)s before.") % {"metric": METRICS[cause.metric], **values}


def _ask(release: Release, question: str, actor: Actor) -> None:
    if release.question or (release.asks_at and release.asks_at > timezone.now()):
        return
    moves.update(release, question=question)
    record(actor, "release.needs_operator", release, reason=question)
    subject = _("The release of %(release)s needs a decision") % {"release": release}
    tell_operators(subject, question, release.get_absolute_url())


def _copy_traffic(release: Release, stage_runs: int, actor: Actor) -> None:
    """After a real run has ended, and never from its own path: it is not slowed, and all its reads are on record."""
    busy = release.copies.exclude(run=None).exclude(run__status__in=ENDED).count()
    # Shadows cost money, so a stage that lingers stops copying.
    room = min(MOST_SHADOWS_AT_ONCE, max(5 * release.stages[release.stage].min_runs, 100) - stage_runs) - busy
    fresh = traffic.live_runs(release).filter(status__in=ENDED, purged_at=None, pk__gt=release.pk)
    fresh = fresh.filter(created_at__gte=release.progress.since).exclude(pk__in=release.copies.values("source"))
    sources = list(fresh.order_by("id").values_list("pk", flat=True)[: max(room, 0)])
    for source, (started, *_rest) in records.load(sources).items():
        assert isinstance(started, RunStarted)  # noqa: S101
        script = Script(source=source, reads="live")
        try:
            run = rehearse(
                release.version, release.environment, started.input, script, purpose=Purpose.SHADOW, actor=actor
            )
        except NotReady:
            return  # its model is switched off
        except Invalid:
            run = None
        except Refusal:
            continue  # such as a quota, which says nothing of the candidate
        Copy.objects.create(release=release, source_id=source, run=run)


@action
def watch(release: Release, *, actor: Actor) -> None:
    moves.take(release)
    if not release.is_watched:
        return
    seen = traffic.of(release, shadow=release.in_shadow)
    verb, progress, cause = rule.decide(release.stages, release.thresholds, release.progress, seen, timezone.now())
    if progress != release.progress:
        moves.update(release, looked=progress.looked, shadow_looked=progress.shadow_looked)
    why = _in_words(cause) if cause else ""
    if verb == "roll_back" and (refusal := moves.why_no_rollback(release)):
        _ask(release, f"{why} {refusal}", actor)
    elif verb == "roll_back":
        moves.roll_back(release, _("%(why)s Seen in %(runs)d runs.") % {"why": why, "runs": seen.runs}, actor)
    elif verb == "advance":
        moves.enter(release, progress.stage, actor, runs=seen.stage_runs)
    elif verb == "finish":
        moves.update(release, is_watched=False)
        record(actor, "release.watch_ended", release, runs=seen.runs)
    elif verb == "ask":
        counts = {"runs": seen.stage_runs, "least": release.stages[release.stage].min_runs}
        _ask(
            release, f"{_('The stage ran out of time with %(runs)d of %(least)d runs.') % counts} {why}".strip(), actor
        )
    if verb in ("wait", "ask") and release.in_shadow:
        _copy_traffic(release, seen.stage_runs, actor)
