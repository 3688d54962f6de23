from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import permission_to_run
from reins.core.errors import Conflict, Denied, Invalid, within
from reins.core.schemas import Schema
from runs import inbox
from runs.engine import events as e
from runs.engine import records
from runs.models import Approval
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.roles import Permission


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
    run = approval.run
    inbox.lock(run)
    approval.refresh_from_db(fields=approval.mutable)
    if hashed != approval.hash:
        raise Conflict(_("This hash is not that of the call that waits. Look at the call again."))
    if approval.status != Approval.Status.PENDING:
        raise Conflict(_("This call is already %(status)s.") % {"status": approval.status})
    event: e.Decision
    if not approve:
        event = e.ApprovalRejected(
            call=approval.call, approval_id=approval.pk, hash=hashed, by=actor.name, reason=reason
        )
    elif approval.endorsed_by == actor.member:
        raise Conflict(_("You have approved this call. It now waits for a second operator."))
    else:
        first_of_two = approval.confirm == Approval.Confirm.TWO_OPERATORS and not approval.endorsed_by and not alone
        kind = e.ApprovalEndorsed if first_of_two else e.ApprovalGranted
        event = kind(call=approval.call, approval_id=approval.pk, hash=hashed, by=actor.name)
        if isinstance(event, e.ApprovalGranted):
            event.values = _answers(approval, values)
    if isinstance(event, e.ApprovalEndorsed):
        approval.endorsed_by = actor.member
    else:
        approval.status = Approval.Status.APPROVED if approve else Approval.Status.REJECTED
        approval.decided_by, approval.decided_at = actor.member, timezone.now()
    approval.save(update_fields=approval.mutable)
    inbox.deliver(run, event)
    record(
        actor, event.type, run, tool=str(approval.tool_version or ""), hash=hashed, reason=reason, self_decided=alone
    )
