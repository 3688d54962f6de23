"""The steps of an order, shared by people's actions and the rollout job. The caller has established the right."""

from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.actions import point
from agents.models import Agent, AgentVersion, Deployment
from evals.releases.models import UNDER_WAY, DriftCheck, Kind, Release, Status
from evals.releases.notices import tell_operators
from reins.core.errors import Conflict
from reins.core.masking import mask
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Environment
from tools.registry import switches

State = AgentVersion.State


def lock(agent: Agent) -> None:
    """One lock orders every change to an agent's releases."""
    Agent.objects.select_for_update(no_key=True).get(pk=agent.pk)


def take(release: Release) -> None:
    lock(release.agent)
    release.refresh_from_db(fields=release.mutable)


def update(release: Release, **changes: Any) -> None:
    for name, value in changes.items():
        setattr(release, name, value)
    release.save(update_fields=list(changes))


def siblings(release: Release) -> Any:
    return Release.objects.filter(agent=release.agent_id, environment=release.environment).exclude(pk=release.pk)


def restate(version: AgentVersion, state: str, *among: str) -> None:
    AgentVersion.objects.filter(pk=version.pk, state__in=among).update(state=state)


def _set_canary(release: Release) -> None:
    deployment = Deployment.objects.get(agent=release.agent_id, environment=release.environment)
    deployment.canary = release.version if release.in_canary else None
    deployment.save(update_fields=["canary"])
    if release.environment == Environment.PROD:
        if release.in_canary:
            restate(release.version, State.CANARY, State.APPROVED)
        else:
            restate(release.version, State.APPROVED, State.CANARY)


def enter(release: Release, index: int, actor: Actor, **details: object) -> None:
    """A stage, or past the last one the whole environment."""
    place = {"stage": index, "since": timezone.now(), "question": "", "asks_at": None}
    if index < len(release.stages):
        update(release, status=Status.ROLLING, **place)
        _set_canary(release)
        if index >= 0:
            stage = {"stage": index + 1, "scope": release.terms["stages"][index]}
            record(actor, "release.stage_started", release, **stage, **details)
        return
    siblings(release).filter(status=Status.LIVE).update(status=Status.SUPERSEDED, is_watched=False, question="")
    update(release, status=Status.LIVE, **place)
    deployment = point(release.version, release.environment, actor)
    # What was found concerned another manifest.
    check = DriftCheck.objects.get_or_create(deployment=deployment)[0]
    DriftCheck.objects.filter(pk=check.pk).update(findings=[], checked_at=None)
    record(actor, "release.went_live", release, hash=release.hash, kind=release.kind, **details)


def close(release: Release, status: Status, reason: str, actor: Actor) -> None:
    was_rolling = release.status == Status.ROLLING
    update(release, status=status, is_watched=False, question="")
    if was_rolling:
        _set_canary(release)
    record(actor, f"release.{status}", release, reason=reason)


def why_no_rollback(release: Release) -> str:
    if release.status not in (Status.ROLLING, Status.LIVE):
        return _("Only a release that is rolling out or live can be rolled back.")
    if release.previous_id is None:
        return _("No version came before this one. Disable the agent, or release a repair.")
    target = AgentVersion.objects.select_related("resource").get(pk=release.previous_id)
    if target.state == State.RETIRED or (release.status == Status.LIVE and target.pk in switches.reasons()):
        return _("%(version)s, which a rollback would restore, is retired or disabled.") % {"version": target}
    return ""


def roll_back(release: Release, reason: str, actor: Actor) -> Release:
    if refusal := why_no_rollback(release):
        raise Conflict(refusal)
    target = release.previous
    assert target is not None  # noqa: S101
    close(release, Status.ROLLED_BACK, reason, actor)
    if release.environment == Environment.PROD:
        restate(release.version, State.DEPRECATED, State.APPROVED)
    for other in siblings(release).filter(status__in=UNDER_WAY):
        close(other, Status.WITHDRAWN, _("The version that it was measured against was rolled back."), actor)
    # A second rollback goes further back, and never to the version that was just undone.
    original = siblings(release).filter(version=target, status__in=(Status.LIVE, Status.SUPERSEDED)).latest("id")
    order = Release.objects.create(
        agent=release.agent,
        environment=release.environment,
        kind=Kind.ROLLBACK,
        version=target,
        hash=target.hash,
        previous_id=original.previous_id,
        undoes=release,
        requester=actor.member,
        approver=actor.member,
        approved_at=timezone.now(),
        reason=mask(reason)[:500],
    )
    enter(order, 0, actor, undoes=str(release))
    subject = _("%(version)s was rolled back in %(environment)s")
    tell_operators(
        subject % {"version": release.version, "environment": release.environment},
        f"{actor.name}: {order.reason}",
        release.get_absolute_url(),
    )
    return order
