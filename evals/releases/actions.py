from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import validation, write_grants
from agents.actions import require_not_retired
from agents.models import AgentVersion, Deployment, WriteGrant
from evals.evaluations.verdicts import passed_for
from evals.gates.resolving import resolve
from evals.releases import authorship, moves, powers
from evals.releases.models import UNDER_WAY, Kind, Release, Status
from evals.releases.notices import tell_operators
from evals.releases.rule import may_begin
from reins.core.errors import Conflict, Denied, Invalid, NotReady, Problem
from reins.core.masking import mask
from reins.core.specs import plain
from runs.actions import cancel
from runs.models import ENDED, Run
from tenants import epochs
from tenants.acting import action
from tenants.actors import EVERYTHING, Actor
from tenants.audit.log import record
from tenants.models import Environment
from tenants.roles import Permission

State = AgentVersion.State


def _live(version: AgentVersion, environment: str) -> AgentVersion | None:
    deployed = Deployment.objects.filter(agent=version.resource_id, environment=environment)
    deployment = deployed.select_related("version__resource").first()
    return deployment.version if deployment else None


def _obstacles(version: AgentVersion, environment: str) -> list[Problem]:
    """Except for the grants that it lacks, which are decided with its release."""
    with transaction.atomic():
        for need in write_grants.lacking(version):
            WriteGrant.objects.get_or_create(**need._asdict())
            WriteGrant.objects.filter(**need._asdict()).update(status=WriteGrant.Status.GRANTED)
        problems = list(validation.obstacles(version, environment, None))
        transaction.set_rollback(True)
    return problems


def _unevaluated(version: AgentVersion, environment: str) -> Problem:
    message = _("%(version)s has no passed evaluation that still counts, which %(environment)s requires.")
    return Problem("", message % {"version": version, "environment": environment})


def _terms(version: AgentVersion, live: AgentVersion | None) -> dict[str, Any]:
    gate = resolve(version)
    spec, path = gate.spec, "gate"
    stages = spec.rollout
    if live is None:
        stages, path = [], "first"
    elif spec.knowledge_rollout is not None and powers.only_knowledge_changed(version, live):
        stages, path = spec.knowledge_rollout, "knowledge"
    elif any(powers.loosened(version, live)):
        stages, path = [stage for stage in stages if stage.shadow], "no_canary"
    datasets = {suite.name: suite.version_id and str(suite.version_id) for suite in gate.suites}
    terms = {"gate": gate.hash, "thresholds": spec.thresholds, "datasets": datasets, "stages": stages, "path": path}
    return dict(plain(terms))


def _open(
    version: AgentVersion, environment: str, kind: Kind, actor: Actor, problems: Sequence[Problem] = (), **fields: Any
) -> Release:
    if not Environment(environment).needs_release:
        raise Invalid.at("environment", _("Releases are for staging and prod."))
    moves.lock(version.resource)
    live = _live(version, environment)
    names = {"version": version, "environment": environment}
    if live == version:
        raise NotReady(Problem("", _("%(version)s is already live in %(environment)s.") % names))
    require_not_retired(version)
    problems = [*problems, *_obstacles(version, environment)]
    if other := version.resource.releases.filter(environment=environment, status__in=UNDER_WAY).first():
        message = _("The release of %(release)s (%(id)s) is under way. Finish or withdraw it first.")
        problems.append(Problem("", message % {"release": other, "id": other.pk}))
    if problems:
        raise NotReady(*problems)
    release = Release.objects.create(
        agent=version.resource,
        environment=environment,
        kind=kind,
        version=version,
        hash=version.hash,
        previous=live,
        terms=_terms(version, live) if kind == Kind.STANDARD else {},
        requester=None if kind == Kind.INSTALLED else actor.member,
        **fields,
    )
    name = {Kind.STANDARD: "requested", Kind.EMERGENCY: "override_requested", Kind.INSTALLED: "installed"}[kind]
    grounds = {"evaluation": release.evaluation_id, "reason": release.reason, "terms": release.terms}
    record(actor, f"release.{name}", release, hash=version.hash, replaces=live and str(live), **grounds)
    return release


def _stated(reason: str) -> str:
    if not reason.strip():
        raise Invalid.at("reason", _("Say why."))
    return mask(reason)[:500]


@action
def request_release(version: AgentVersion, environment: str, *, actor: Actor) -> Release:
    actor.require(Permission.RELEASE_AGENT, version.resource)
    passed = passed_for(version)
    problems = [] if passed else [_unevaluated(version, environment)]
    release = _open(version, environment, Kind.STANDARD, actor, problems, evaluation=passed)
    subject = _("The release of %(release)s awaits approval") % {"release": release}
    tell_operators(subject, _("Requested by %(name)s.") % {"name": actor.name}, release.get_absolute_url())
    return release


@action
def request_override(version: AgentVersion, environment: str, reason: str, *, actor: Actor) -> Release:
    """Skips the evaluation and the stages, but neither the second person nor the checks on tools and models."""
    actor.require(Permission.OVERRIDE_RELEASES, version.resource)
    release = _open(version, environment, Kind.EMERGENCY, actor, reason=_stated(reason))
    subject = _("Emergency override requested: %(release)s") % {"release": release}
    tell_operators(subject, f"{actor.name}: {release.reason}", release.get_absolute_url())
    return release


@action
def install(version: AgentVersion, environment: str, reason: str = "", *, actor: Actor) -> Release:
    """For the platform's own demo. The order says that nobody evaluated or approved it."""
    if actor.permissions is not EVERYTHING:  # only the platform's own actor holds this very set
        raise Denied(_("Only a release order changes %(environment)s.") % {"environment": environment}, subject=version)
    epochs.advance()
    if _live(version, environment) == version:
        return version.releases.get(environment=environment, status=Status.LIVE)
    write_grants.grant(write_grants.never_refused(write_grants.lacking(version)), None, actor)
    problems = list(validation.obstacles(version, environment, None)) if write_grants.lacking(version) else []
    reason = reason or _("Installed by the platform. Nobody evaluated or approved it.")
    release = _open(version, environment, Kind.INSTALLED, actor, problems, reason=reason, approved_at=timezone.now())
    moves.enter(release, 0, actor)
    return release


def _require_status(release: Release, *statuses: Status) -> None:
    if release.status not in statuses:
        raise Conflict(_("This release is already %(status)s.") % {"status": release.get_status_display().lower()})


def _require_colleague(release: Release, actor: Actor) -> bool:
    """True if the actor decides their own release only because they have always been alone."""
    behind = (release.requester, release.version.author)
    if release.kind == Kind.EMERGENCY and any(map(actor.is_behind, behind)):
        raise Denied(_("An override needs a second person, who neither wrote nor requested it."), subject=release)
    return any(actor.require_second_person(each, release) for each in behind)


def in_the_way(release: Release) -> list[Problem]:
    """Why a pending order cannot be approved as things stand."""
    version, environment = release.version, release.environment
    problems = _obstacles(version, environment)
    if release.kind == Kind.STANDARD:
        if not passed_for(version):
            problems.append(_unevaluated(version, environment))
        elif _terms(version, release.previous) != release.terms:
            problems.append(Problem("", _("The gate has changed since this order. Withdraw it and request another.")))
    return problems


@action
def approve(release: Release, *, actor: Actor) -> Release:
    """Also grants the write tools that the version lacks."""
    actor.require(Permission.DECIDE_RELEASES, release.agent)
    alone = _require_colleague(release, actor)
    epochs.advance()
    moves.take(release)
    _require_status(release, Status.PENDING)
    if problems := in_the_way(release):
        raise NotReady(*problems)
    wrote = authorship.require_impartial(release, actor)
    needs = write_grants.lacking(release.version)
    for need in needs:
        actor.require(Permission.APPROVE_TOOLS, need.tool_version.resource)
    write_grants.grant(needs, release.requester, actor)
    is_standard, now = release.kind == Kind.STANDARD, timezone.now()
    moves.update(release, approver=actor.member, approved_at=now, is_watched=is_standard and bool(release.previous_id))
    moves.restate(release.version, State.APPROVED, State.DRAFT, State.TESTING, State.DEPRECATED)
    details = {"hash": release.hash, "grants": [str(need.tool_version) for need in needs], "self_decided": alone}
    note = ""
    if wrote:
        details["approver_wrote"] = wrote
        note = _("The approver wrote %(versions)s, which this version calls.") % {"versions": ", ".join(wrote)}
    if is_standard:
        record(actor, "release.approved", release, evaluation=release.evaluation_id, reason=note, **details)
    else:
        reason = f"{release.reason} {note}".strip()
        record(actor, "release.overridden", release, owner=str(release.requester), reason=reason, **details)
        subject = _("Emergency override: %(release)s is live without passing its gate") % {"release": release}
        tell_operators(subject, f"{release.requester}, {actor.name}: {release.reason}", release.get_absolute_url())
    moves.enter(release, 0 if may_begin(release.stages, 0, now) else -1, actor)
    return release


@action
def reject(release: Release, reason: str, *, actor: Actor) -> Release:
    actor.require(Permission.DECIDE_RELEASES, release.agent)
    moves.take(release)
    _require_status(release, Status.PENDING)
    moves.close(release, Status.REJECTED, _stated(reason), actor)
    return release


def may_withdraw(release: Release, actor: Actor) -> bool:
    return any(actor.can(each, release.agent) for each in (Permission.RELEASE_AGENT, Permission.DECIDE_RELEASES))


@action
def withdraw(release: Release, reason: str = "", *, actor: Actor) -> Release:
    if not may_withdraw(release, actor):
        actor.require(Permission.RELEASE_AGENT, release.agent)
    moves.take(release)
    _require_status(release, *UNDER_WAY)
    moves.close(release, Status.WITHDRAWN, reason, actor)
    return release


def _require_question(release: Release, actor: Actor) -> None:
    actor.require(Permission.DECIDE_RELEASES, release.agent)
    moves.take(release)
    _require_status(release, Status.ROLLING)
    if not release.question:
        raise Conflict(_("This stage has not run out of time."))


@action
def advance(release: Release, reason: str = "", *, actor: Actor) -> Release:
    """End a stage that ran out of time. The watch goes on."""
    _require_question(release, actor)
    alone = _require_colleague(release, actor)
    if not may_begin(release.stages, release.stage + 1, timezone.now()):
        raise Conflict(_("The next stage's start time has not come."))
    moves.enter(release, release.stage + 1, actor, by_hand=True, reason=reason, self_decided=alone)
    return release


@action
def extend(release: Release, *, actor: Actor) -> Release:
    """Give a stage that ran out of time its hours again. Its runs still count."""
    _require_question(release, actor)
    moves.update(release, question="", asks_at=timezone.now() + release.stage_time)
    record(actor, "release.extended", release, stage=release.stage + 1)
    return release


@action
def roll_back(release: Release, reason: str = "", *, stop_runs: bool = False, actor: Actor) -> Release:
    """Returns the rollback's own order. Runs in flight finish on their own version, unless they are stopped."""
    actor.require(Permission.DECIDE_RELEASES, release.agent)
    moves.take(release)
    order = moves.roll_back(release, reason or _("Rolled back by hand."), actor)
    if stop_runs:
        actor.require(Permission.RECOVER_RUNS)
        ours = Run.objects.filter(agent=release.agent, version=release.version, environment=release.environment)
        for run in ours.filter(parent=None).exclude(status__in=ENDED).select_for_update(no_key=True).order_by("id"):
            cancel(run, actor.name)
            record(actor, "run.cancelled", run, rollback=order.pk)
    return order


@action
def retire(version: AgentVersion, *, actor: Actor) -> AgentVersion:
    """For good: it cannot be deployed or restored, and its conversations move on. Its runs and records stay."""
    actor.require(Permission.DECIDE_RELEASES, version.resource)
    moves.lock(version.resource)
    version.refresh_from_db(fields=["state"])
    if version.releases.filter(status__in=(*UNDER_WAY, Status.LIVE)).exists():
        raise Conflict(_("%(version)s is live or being released.") % {"version": version})
    if version.state != State.RETIRED:
        record(actor, "agent.retired", version, before={"state": version.state}, after={"state": State.RETIRED})
        version.state = State.RETIRED
        version.save(update_fields=["state"])
        version.resource.releases.filter(previous=version).update(is_watched=False)
    return version
