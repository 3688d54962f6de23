from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Exists, Q, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from agents.models import Agent, Deployment, permission_to_run
from agents.nodes import AgentNode, ToolNode
from reins.core.db.scope import rows
from reins.core.errors import Conflict, Denied, Invalid, NotReady, Problem, TooLarge, within
from reins.core.masking import mask_json, summary
from reins.core.specs import canonical
from runs import inbox, routing
from runs.engine import events as e
from runs.engine import records
from runs.engine.state import State
from runs.models import ENDED, REHEARSAL, Approval, Conversation, Run, Status, Tag
from runs.quotas import admit_run
from runs.rehearsals.models import rehearsed
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import marks, record
from tenants.models import Member
from tenants.models.base import data_key
from tenants.roles import Permission

MAX_INPUT_BYTES = 1_000_000
MAX_METADATA_BYTES = 8000
MAX_METADATA_KEYS = 50


def find_agent(name_or_id: str, actor: Actor) -> Agent | None:
    which = Q(name=name_or_id)
    with suppress(ValueError):
        which |= Q(pk=UUID(name_or_id))
    return Agent.objects.visible_to(actor).filter(which).first()


def tags(tenant_id: UUID, values: Iterable[object]) -> list[str]:
    return marks(tenant_id, (str(value) for value in values if value not in ("", None)))


def end_user_digest(tenant_id: UUID, end_user: str) -> str:
    return end_user and data_key(tenant_id).digest(end_user.encode())


def _check_sizes(given: dict[str, Any], metadata: dict[str, Any]) -> None:
    if len(canonical(given)) > MAX_INPUT_BYTES:
        raise TooLarge(_("input: A run's input may be at most 1 MB."))
    if REHEARSAL in metadata:
        raise Invalid.at(f"metadata.{REHEARSAL}", _("This key is reserved for runs that Reins rehearses."))
    if len(metadata) > MAX_METADATA_KEYS or len(canonical(metadata)) > MAX_METADATA_BYTES:
        raise Invalid.at("metadata", _("Metadata may have at most 50 keys and 8,000 bytes."))


def _deployment(agent: Agent, environment: str) -> Deployment:
    deployment = Deployment.objects.filter(agent=agent, environment=environment).first()
    names = {"agent": agent, "environment": environment}
    if deployment is None:
        raise NotReady(Problem("environment", _("%(agent)s is not deployed to %(environment)s.") % names))
    if deployment.is_blocked:
        message = _("%(agent)s has drifted from its release in %(environment)s, and is blocked until that is mended.")
        raise NotReady(Problem("environment", message % names))
    return deployment


def _conversation(conversation_id: UUID, **owner: Any) -> tuple[Conversation, UUID | None]:
    """With the version of its last turn."""
    turns = Run.objects.filter(conversation=conversation_id, parent=None).order_by("-id")
    # A rehearsal's writes never happened, and a shadow's answer is not its requester's to read.
    found = Conversation.objects.filter(~Exists(turns.filter(rehearsed())), pk=conversation_id, **owner)
    conversation = found.annotate(last_version=Subquery(turns.values("version")[:1])).first()
    if conversation is None:
        message = _("You have no such conversation with this agent, in this environment and for this end user.")
        raise Invalid.at("conversation_id", message)
    return conversation, conversation.last_version  # type: ignore[attr-defined]


def _repeated(member: Member, idempotency_digest: str, request_digest: str) -> Run | None:
    # Twins that arrive together wait here for the first, and then find its run.
    rows("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [idempotency_digest])
    run = Run.objects.filter(requester=member, idempotency_digest=idempotency_digest).first()
    if run and run.request_digest != request_digest:
        raise Conflict(_("This Idempotency-Key was already used for a different request."))
    return run


@action
def start_run(
    agent: Agent,
    environment: str,
    given: dict[str, Any],
    *,
    conversation_id: UUID | None = None,
    end_user: str = "",
    metadata: dict[str, Any] | None = None,
    idempotency_key: str = "",
    interrupt: bool = False,
    actor: Actor,
) -> Run:
    """The run's first event is its audit record. `interrupt` stops what the conversation is still working on."""
    actor.require(permission_to_run(environment), agent)
    if end_user:
        actor.require(Permission.ACT_FOR_CUSTOMERS)
    if actor.member is None:
        raise Denied(_("A run needs a person or a service account to answer for it."))
    metadata = metadata or {}
    _check_sizes(given, metadata)
    key = data_key(actor.tenant.pk)
    once = {}
    if idempotency_key:
        once = {
            "idempotency_digest": key.digest(idempotency_key.encode()),
            "request_digest": key.digest(
                canonical([agent.pk, environment, given, conversation_id, end_user, metadata])
            ),
        }
        if run := _repeated(actor.member, **once):
            return run
    deployment = _deployment(agent, environment)
    owner = {"agent": agent, "environment": environment, "requester": actor.member}
    party = owner | {"end_user_digest": end_user_digest(actor.tenant.pk, end_user)}
    conversation, earlier = _conversation(conversation_id, **party) if conversation_id else (None, None)
    served = str(metadata.get("tenant", actor.tenant.slug))
    version_id = routing.version_for(routing.Arrival(deployment, actor.member, end_user, served, earlier))
    manifest = manifest_of(actor.tenant.pk, version_id)
    given = manifest.input.with_defaults(given)
    if problems := manifest.input.problems(given):
        raise Invalid(*within("input", problems))
    admit_run(actor.tenant)
    run = Run(
        **owner,
        **once,
        tenant=actor.tenant,
        version_id=version_id,
        conversation=conversation or Conversation(**party),
        follows=conversation_id is not None,
        key=actor.key,
        end_user=summary(end_user),
        metadata=mask_json(metadata),
    )
    started = e.RunStarted(
        version=manifest.reference, hash=manifest.hash, by=actor.name, input=given, metadata=metadata, end_user=end_user
    )
    if interrupt and conversation_id:
        _interrupt(conversation_id, actor)
    inbox.open_run(run, started, conversation=None if conversation else run.conversation)
    Tag.objects.bulk_create(Tag(run=run, digest=each) for each in tags(run.tenant_id, [end_user, *metadata.values()]))
    return run


def _interrupt(conversation_id: UUID, actor: Actor) -> None:
    """Spares a run that a person has a say in, or whose write is not settled, also in an agent that it called."""
    unfinished = Run.objects.filter(conversation=conversation_id).exclude(status__in=ENDED)
    # Callers are older than those they call, so this locks in the order that a step does.
    runs = list(unfinished.select_for_update(no_key=True).order_by("id"))
    asking = set(Approval.objects.filter(run__in=runs, status=Approval.Status.PENDING).values_list("run", flat=True))
    states = {pk: State.of(events) for pk, events in records.load(run.pk for run in runs).items()}
    spared = set()
    for run in runs:
        state = states[run.pk]
        writing = any(use.writes and use.outcome is None for use in state.uses.values())
        if run.pk in asking or writing or state.paused or state.held_steps:
            spared.add(run.root_id or run.pk)
    for run in runs:
        if run.parent_id is None and run.pk not in spared:
            cancel(run, actor.name)
            record(actor, "run.interrupted", run)


def may_steer(run: Run, actor: Actor) -> bool:
    own = run.is_own(actor) and permission_to_run(run.environment) in actor.ceiling
    return own or actor.can(Permission.RECOVER_RUNS)


def _take(run: Run, actor: Actor) -> None:
    if not may_steer(run, actor):
        actor.require(Permission.RECOVER_RUNS, run)
    inbox.lock(run)


def _require_open(run: Run) -> None:
    if run.has_ended:
        raise Conflict(_("This run has already ended: %(status)s.") % {"status": run.status})


def cancel(run: Run, by: str) -> None:
    """Of a locked run, and the agents that it has called."""
    pending = run.approvals.filter(status=Approval.Status.PENDING)
    pending.update(status=Approval.Status.CANCELLED, decided_at=timezone.now())
    inbox.deliver(run, e.CancelRequested(by=by), Status.CANCELLED)
    children = Run.objects.filter(root=run.root_id or run.pk, parent=run).exclude(status__in=ENDED)
    for child in children.select_for_update(no_key=True).order_by("id"):
        cancel(child, by)


@action
def cancel_run(run: Run, *, actor: Actor) -> None:
    """No call starts after this. The worker breaks off models and reads, and records a write that is under way."""
    _take(run, actor)
    if run.status == Status.CANCELLED:
        return
    if not run.can_continue:
        _require_open(run)
    cancel(run, actor.name)
    record(actor, "run.cancelled", run)


@action
def pause_run(run: Run, *, actor: Actor) -> None:
    """Calls under way finish, and no other starts."""
    _take(run, actor)
    _require_open(run)
    if run.status != Status.PAUSED:
        inbox.deliver(run, e.RunPaused(by=actor.name, own=run.is_own(actor)), Status.PAUSED)
        record(actor, "run.paused", run)


@action
def resume_run(
    run: Run,
    choice: e.Recovery = "retry",
    *,
    note: str = "",
    budget_usd: Decimal | None = None,
    budget_tokens: int | None = None,
    actor: Actor,
) -> None:
    """Lift a pause, continue a dead letter or a run that is out of budget, or settle the first thing that holds it."""
    if choice == "terminate":
        cancel_run(run, actor=actor)
        return
    _take(run, actor)
    if not run.can_continue:
        _require_open(run)
    events = records.load([run.pk])[run.pk]
    state = State.of(events)
    if (state.paused or run.has_ended) and choice != "retry":
        raise Conflict(_("This run is %(status)s, so only `retry` and `terminate` apply.") % {"status": run.status})
    if run.has_ended:
        actor.require(Permission.RECOVER_RUNS, run)
        raised = {"budget_usd": budget_usd, "budget_tokens": budget_tokens}
        inbox.deliver(
            run, e.RunContinued(by=actor.name, budget_usd=budget_usd, budget_tokens=budget_tokens), Status.QUEUED
        )
        record(actor, "run.continued", run, **raised)
    elif state.paused:
        if not next(event.own for event in reversed(events) if isinstance(event, e.RunPaused)):
            actor.require(Permission.RECOVER_RUNS, run)
        inbox.deliver(run, e.RunResumed(by=actor.name), Status.QUEUED)
        record(actor, "run.resumed", run)
    else:
        _settle_hold(run, state, choice, note, actor)


def _settle_hold(run: Run, state: State, choice: e.Recovery, note: str, actor: Actor) -> None:
    actor.require(Permission.RECOVER_RUNS, run)
    alone = False
    if uses := state.held_uses:
        if choice == "compensate":
            raise Conflict(_("First settle whether the write happened."))
        # Sending a write again is a new decision to make it.
        alone = choice == "retry" and actor.require_second_person(run.requester, run)
        inbox.deliver(run, e.OutcomeDecided(call=uses[0].call, action=choice, by=actor.name, note=note))
    elif steps := state.held_steps:
        node = manifest_of(run.tenant_id, run.version_id).nodes[steps[0].node]
        if choice == "mark_done" and not isinstance(node, ToolNode | AgentNode):
            raise Conflict(_("Only a call to a tool or to another agent can be marked as done."))
        inbox.deliver(run, e.NodeRecovered(step=steps[0].key, action=choice, by=actor.name, note=note))
    else:
        raise Conflict(_("This run is neither paused nor held."))
    held = uses[0].tool if uses else steps[0].node
    record(actor, "run.recovered", run, choice=choice, held=held, note=note, self_decided=alone)
