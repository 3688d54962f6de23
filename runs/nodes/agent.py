"""The agent node: another agent's pinned version, run for the same person and out of the same budget.

The caller parks meanwhile. It looks at the called run when it starts it, and again when told that it has ended.
"""

from decimal import Decimal
from functools import partial
from uuid import UUID

from django.db.models import Q
from msgspec.structs import replace

from agents.manifest import manifest_of
from agents.models import AgentVersion
from agents.nodes import AgentNode
from reins.core.db.fields import new_id
from reins.core.db.scope import briefly, tenant_scope
from runs import actions, inbox
from runs.engine import events as e
from runs.engine import records, work
from runs.engine.plan import Fault, Plan
from runs.engine.receipts import release_of
from runs.engine.secrecy import withheld
from runs.engine.state import Step
from runs.engine.store import Claim
from runs.models import Run, Status
from runs.nodes.place import Place, Result

INHERITED = ("tenant_id", "environment", "conversation_id", "requester_id", "key_id", "end_user", "metadata")


def _start(parent: Run, started: e.RunStarted, request: e.AgentRequested, version_id: UUID) -> Run:
    version = AgentVersion.objects.get(pk=version_id)
    child = Run(
        **{name: getattr(parent, name) for name in INHERITED},
        id=request.run_id,
        agent_id=version.resource_id,
        version=version,
        parent=parent,
        root_id=parent.root_id or parent.pk,
    )
    opening = e.RunStarted(
        version=request.agent,
        hash=version.hash,
        by=started.by,
        input=request.input,
        end_user=started.end_user,
        budget_usd=request.reserved_usd,
        rehearsal=started.rehearsal,
        release=started.release,
    )
    inbox.open_run(child, opening)
    return child


def _look(
    run: Claim,
    started: e.RunStarted,
    request: e.AgentRequested,
    version_id: UUID,
    intent: e.WorkStarted,
    *,
    cancel: bool,
) -> e.WorkClosed:
    with briefly(), tenant_scope(run.tenant_id):
        # Under the caller's lock, so that a cancel either finds the called run or is found here.
        parent = Run.objects.select_for_update(no_key=True).get(pk=run.id)
        child = Run.objects.select_for_update(no_key=True).filter(pk=request.run_id).first()
        child = child or _start(parent, started, request, version_id)
        if (cancel or parent.has_ended) and not child.has_ended:
            actions.cancel(child, request.node)
        if child.finished_at is None:
            return e.AgentWorking(call=intent.call, step=intent.step)
        last = records.originals(Q(run=child, seq=child.seq)).get((child.pk, child.seq), {})
        return e.AgentReturned(
            call=intent.call,
            step=intent.step,
            status=child.status,
            cost_usd=child.cost_usd,
            tokens=child.tokens,
            output=last.get("output"),
            error="" if child.status == Status.SUCCEEDED else f"{request.agent} ended {child.status}. {child.error}",
        )


def _follow(plan: Plan, step: Step, *, cancel: bool = False) -> None:
    request = plan.state.children[step.key]
    if (step.work.news or (cancel and not step.work.told_to_stop)) and work.is_idle(plan, step):
        step.work.told_to_stop |= cancel
        version_id = plan.manifest.agents[request.agent]
        started = replace(plan.state.started, release=release_of(plan))
        work.start(plan, step, "agent", partial(_look, plan.run, started, request, version_id, cancel=cancel))


def wind_down(plan: Plan, *, cancel: bool) -> None:
    """A run that is ending first collects the agents that it called, since their cost is its own."""
    for key in list(plan.state.children):
        _follow(plan, plan.state.steps[key], cancel=cancel)


def _request(place: Place, node: AgentNode) -> None:
    plan, state = place.plan, place.plan.state
    called = manifest_of(plan.run.tenant_id, plan.manifest.agents[node.agent])
    left = max(plan.budget_usd - state.cost_usd - state.reserved_usd, Decimal(0))
    if left < called.spec.budget.run_usd and state.reserved_usd:
        return  # more may be left once the others are in
    offered = place.given or place.context["input"] | place.context.get("secret", {})
    # A secret passes only into a field that the called agent keeps secret too.
    given = {
        name: value if name in called.secret_fields and node.reads_secret else withheld(plan, value, derived=True)
        for name, value in offered.items()
        if value is not None or name not in node.reads_secret
    }
    given = called.input.with_defaults(given)
    if problems := called.input.problems(given):
        raise Fault("agent", "invalid", f"The input for {node.agent} is invalid: {'; '.join(map(str, problems))}")
    plan.emit(
        e.AgentRequested(
            step=place.key,
            node=place.name,
            agent=node.agent,
            run_id=new_id(),
            reserved_usd=min(left, called.spec.budget.run_usd),
            input=given,
        )
    )


def advance(place: Place, node: AgentNode) -> Result | None:
    children = place.plan.state.children
    if place.key not in children:
        if (output := work.result(place.step, "agent")) is not None:
            return Result(output)
        _request(place, node)
    if place.key in children:
        _follow(place.plan, place.step)
    return None
