"""A call that nobody decides is escalated, and in the end rejected. It is never approved."""

from django.db.models import Q
from django.utils import timezone

from reins.core.periodic import isolated
from runs import inbox
from runs.approvals.actions import changed, close, lock
from runs.engine import events as e
from runs.models import Approval
from tenants.acting import acting, action
from tenants.actors import Actor
from tenants.audit.log import record

BY = "the deadline"
BATCH = 500


@action
def _enforce(approval: Approval, *, actor: Actor) -> None:
    lock(approval)
    now, tool = timezone.now(), approval.tool_version
    if approval.status != Approval.Status.PENDING:
        return
    if approval.expire_at and approval.expire_at <= now:
        close(approval, Approval.Status.EXPIRED, actor)
        event = e.ApprovalRejected(call=approval.call, approval_id=approval.pk, hash=approval.hash, by=BY, expired=True)
        inbox.deliver(approval.run, event)
        record(actor, "approval.expired", approval.run, tool=str(tool or ""), hash=approval.hash)
    elif approval.escalate_at and approval.escalate_at <= now:
        added = [name.lower() for name in tool.spec.deadline.escalate_to] if tool and tool.spec.deadline else []
        approval.approvers = list(dict.fromkeys([*approval.approvers, *added]))
        approval.escalate_at, approval.escalated_at, approval.claimed_by, approval.notified = None, now, None, []
        changed(approval, "approvers", "escalate_at", "escalated_at", "claimed_by", "notified")
        record(actor, "approval.escalated", approval.run, tool=str(tool or ""), hash=approval.hash, to=added)


def enforce(actor: Actor) -> None:
    now = timezone.now()
    with acting(actor):
        due = Approval.objects.filter(Q(escalate_at__lte=now) | Q(expire_at__lte=now), status=Approval.Status.PENDING)
        approvals = list(due.select_related("run", "tool_version__resource")[:BATCH])
    for approval in approvals:
        with isolated("approval", approval.pk):
            _enforce(approval, actor=actor)
