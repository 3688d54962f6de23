from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from agents.models import permission_to_run
from reins.core import valkey
from reins.core.errors import Conflict, Denied, Invalid, within
from reins.core.schemas import Schema
from reins.core.specs import canonical
from runs import inbox
from runs.approvals.staff import assignable, staff
from runs.engine import events as e
from runs.engine import records
from runs.engine.asking import call_hash
from runs.engine.clearance import Clearance
from runs.engine.state import State
from runs.live import hints
from runs.models import Approval, Stake
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Tenant
from tenants.roles import Permission
from tools.registry.checks import Unbound

MAX_ARGUMENTS_BYTES = 1_000_000


def _authorise(approval: Approval, actor: Actor) -> bool:
    """True if the actor decides their own request, which only someone who has always been alone may."""
    run = approval.run
    if not Approval.objects.filter(pk=approval.pk).addressed_to(actor).exists():
        message = _("This call waits for %(whom)s.") % {"whom": approval.get_confirm_display()}
        raise Denied(message, permission=Permission.DECIDE_CALLS, subject=run)
    if approval.confirm != Approval.Confirm.REQUESTER:
        return actor.require_second_person(run.requester, run)
    actor.require(permission_to_run(run.environment), run.agent)
    if run.end_user:
        actor.require(Permission.ACT_FOR_CUSTOMERS, run)
    elif run.requester.is_service:
        raise Denied(_("A service account can only relay the confirmation of an end user."), subject=run)
    return False


def lock(approval: Approval) -> None:
    """Every change to an approval is made under its run's lock."""
    inbox.lock(approval.run)
    approval.refresh_from_db(fields=approval.mutable)


def _take(approval: Approval, hashed: str | None = None) -> None:
    lock(approval)
    if hashed not in (None, approval.hash):
        raise Conflict(_("This hash is not that of the call that waits. Look at the call again."))
    if approval.status != Approval.Status.PENDING:
        raise Conflict(_("This call is already %(status)s.") % {"status": approval.status})
    if approval.expire_at and approval.expire_at <= timezone.now():
        raise Conflict(_("The deadline for this call has passed."))


def _require_unclaimed(approval: Approval, actor: Actor) -> None:
    if approval.claimed_by not in (None, actor.member):
        message = _("%(person)s has claimed this call. Reassign it to yourself to take it over.")
        raise Conflict(message % {"person": approval.claimed_by})


def close(approval: Approval, status: Approval.Status, actor: Actor) -> None:
    approval.status, approval.decided_by, approval.decided_at = status, actor.member, timezone.now()
    approval.save(update_fields=["status", "decided_by", "decided_at"])
    if status in (Approval.Status.REJECTED, Approval.Status.EXPIRED):
        Stake.objects.filter(run=approval.run_id, call=approval.call, sent=False).update(released=True)


def changed(approval: Approval, *fields: str) -> None:
    """For a change that the run does not hear of."""
    approval.save(update_fields=fields)
    transaction.on_commit(partial(valkey.publish, hints.approvals_group(approval.tenant_id), {"type": "approvals"}))


def _answers(approval: Approval, values: dict[str, Any] | None) -> dict[str, Any] | None:
    asked = records.originals(Q(run=approval.run_id, seq=approval.call))[approval.run_id, approval.call]
    form = None if approval.tool_version_id else asked["arguments"].get("form")
    if form is None:
        if values:
            raise Invalid.at("values", _("This approval has no form."))
        return None
    schema = Schema({"unevaluatedProperties": False, **form})
    filled: dict[str, Any] = schema.with_defaults(values or {})
    if problems := schema.problems(filled):
        raise Invalid(*within("values", problems))
    return filled


@action
def decide(
    approval: Approval,
    hashed: str,
    *,
    approve: bool,
    reason: str = "",
    values: dict[str, Any] | None = None,
    actor: Actor,
) -> None:
    """`hashed` is what the decider was shown: it names one tool version with exactly these arguments."""
    alone = _authorise(approval, actor)
    _take(approval, hashed)
    _require_unclaimed(approval, actor)
    which: dict[str, Any] = {"call": approval.call, "approval_id": approval.pk, "hash": hashed, "by": actor.name}
    event: e.Decision
    if not approve:
        event = e.ApprovalRejected(**which, reason=reason)
        close(approval, Approval.Status.REJECTED, actor)
    elif approval.endorsed_by == actor.member:
        raise Conflict(_("You have approved this call. It now waits for a second operator."))
    elif approval.confirm == Approval.Confirm.TWO_OPERATORS and not approval.endorsed_by and not alone:
        event = e.ApprovalEndorsed(**which)
        approval.endorsed_by, approval.claimed_by = actor.member, None
        approval.save(update_fields=["endorsed_by", "claimed_by"])
    else:
        event = e.ApprovalGranted(**which, values=_answers(approval, values))
        close(approval, Approval.Status.APPROVED, actor)
    inbox.deliver(approval.run, event)
    tool = str(approval.tool_version or "")
    record(actor, event.type, approval.run, tool=tool, hash=hashed, reason=reason, self_decided=alone)


def _require_staffs(approval: Approval) -> None:
    if approval.confirm == Approval.Confirm.REQUESTER:
        raise Conflict(_("The requester can only confirm or reject this call."))


@action
def edit(approval: Approval, hashed: str, arguments: dict[str, Any], *, reason: str = "", actor: Actor) -> None:
    """Replace the arguments, except bound ones. It approves nothing: a new approval opens, under the new hash."""
    alone = _authorise(approval, actor)
    _require_staffs(approval)
    if approval.tool_version is None:
        raise Conflict(_("A question has no arguments to edit. Answer it with `values`."))
    if len(canonical(arguments)) > MAX_ARGUMENTS_BYTES:
        raise Invalid.at("arguments", _("The arguments may be at most 1 MB."))
    _take(approval, hashed)
    _require_unclaimed(approval, actor)
    run = approval.run
    state, manifest = State.of(records.load([run.pk])[run.pk]), manifest_of(run.tenant_id, run.version_id)
    use = state.uses[approval.call]
    tool = manifest.tools[use.tool]
    epoch = Tenant.objects.values_list("epoch", flat=True).get(pk=run.tenant_id)
    clearance = Clearance(run.tenant_id, epoch, run.requester_id, run.environment, manifest, state.started)
    # A client may send back all that it was shown, so a bound argument passes as long as it is untouched.
    bound = {name: use.arguments[name] for name in tool.spec.bind}
    chosen = {name: value for name, value in arguments.items() if name not in bound or bound[name] != value}
    try:
        arguments = clearance.completed(tool, chosen)
    except Invalid as error:
        raise Invalid(*within("arguments", error.problems)) from None
    except Unbound as error:
        raise Conflict(str(error)) from None
    if problems := clearance.objections(tool, arguments):
        raise Invalid(*within("arguments", problems))
    if arguments == use.arguments:
        raise Invalid.at("arguments", _("Nothing has been changed."))
    assert actor.member  # noqa: S101
    event = e.ToolEdited(
        call=use.call,
        approval_id=approval.pk,
        tool=use.tool,
        hash=call_hash(run.tenant_id, tool, arguments),
        arguments=arguments,
        by=actor.name,
        member_id=actor.member.pk,
        reason=reason,
    )
    close(approval, Approval.Status.EDITED, actor)
    inbox.deliver(run, event)
    hashes = {"before": {"hash": hashed}, "after": {"hash": event.hash}}
    record(actor, "approval.edited", run, tool=use.tool, reason=reason, self_decided=alone, **hashes)


def _hand_over(approval: Approval, actor: Actor) -> bool:
    alone = _authorise(approval, actor)
    _require_staffs(approval)
    _take(approval)
    return alone


@action
def claim(approval: Approval, *, actor: Actor) -> None:
    """Others then leave it alone, until it is released, reassigned or escalated."""
    _hand_over(approval, actor)
    _require_unclaimed(approval, actor)
    if approval.endorsed_by == actor.member:
        raise Conflict(_("You have approved this call. It now waits for a second operator."))
    approval.claimed_by = actor.member
    changed(approval, "claimed_by")
    record(actor, "approval.claimed", approval.run, hash=approval.hash)


@action
def release(approval: Approval, *, actor: Actor) -> None:
    _hand_over(approval, actor)
    _require_unclaimed(approval, actor)
    approval.claimed_by = None
    changed(approval, "claimed_by")
    record(actor, "approval.released", approval.run, hash=approval.hash)


@action
def reassign(approval: Approval, email: str, *, actor: Actor) -> None:
    _hand_over(approval, actor)
    candidates = assignable(approval, staff(), actor)
    chosen = next((each for each in candidates if each.member.user.email == email.lower()), None)
    if chosen is None:
        raise Invalid.at("to", _("Nobody with this address may decide this call."))
    if not chosen.may_decide(approval):
        approval.approvers = [*approval.approvers, chosen.member.user.email]
    before, approval.claimed_by = approval.claimed_by, chosen.member
    approval.notified = [each for each in approval.notified if each != chosen.member.pk]
    changed(approval, "claimed_by", "approvers", "notified")
    people = {"before": {"claimed_by": str(before or "")}, "after": {"claimed_by": str(chosen.member)}}
    record(actor, "approval.reassigned", approval.run, hash=approval.hash, **people)
