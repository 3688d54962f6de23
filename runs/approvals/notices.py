"""Mail about waiting calls. It names the tool and the agent, and nothing that a user or a model wrote."""

import logging
from datetime import timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import F, Func, Value
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from reins.core.errors import Denied
from runs.approvals.staff import Decider, staff
from runs.models import Approval, NoticePreference
from tenants.acting import acting, action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.roles import Permission

logger = logging.getLogger(__name__)

Mode = NoticePreference.Mode
DIGEST_EVERY = timedelta(hours=1)
MOST_LISTED = 20
UUIDS = Approval._meta.get_field("notified")


def mode_of(actor: Actor) -> str:
    return NoticePreference.objects.filter(member=actor.member).values_list("mode", flat=True).first() or Mode.EACH


@action
def choose_mode(mode: str, *, actor: Actor) -> None:
    if actor.member is None or not actor.can(Permission.DECIDE_ASSIGNED):
        raise Denied(_("Only people who decide calls are mailed about them."))
    before = mode_of(actor)
    NoticePreference.objects.update_or_create(member=actor.member, defaults={"mode": mode})
    record(actor, "approval.notices_chosen", actor.member, before={"mode": before}, after={"mode": mode})


def _recipients(approval: Approval, deciders: list[Decider]) -> list[Decider]:
    able = [each for each in deciders if each.may_decide(approval)]
    if approval.claimed_by_id:
        return [each for each in able if each.member.pk == approval.claimed_by_id]
    named = [each for each in able if each.is_named(approval)]
    return named if named and not approval.escalated_at else able


def _due() -> dict[Decider, list[Approval]]:
    waiting = Approval.objects.filter(status=Approval.Status.PENDING).exclude(confirm=Approval.Confirm.REQUESTER)
    deciders = staff()
    due: dict[Decider, list[Approval]] = {}
    for approval in waiting.select_related("tool_version__resource", "run__requester", "run__agent").order_by("id"):
        for each in _recipients(approval, deciders):
            if each.member.pk not in approval.notified:
                due.setdefault(each, []).append(approval)
    return due


def _send(decider: Decider, approvals: list[Approval]) -> None:
    count = len(approvals)
    subject = ngettext("%(count)d call waits for your approval", "%(count)d calls wait for your approval", count)
    context = {"approvals": approvals[:MOST_LISTED], "more": max(count - MOST_LISTED, 0), "site": settings.PUBLIC_URL}
    body = render_to_string("runs/notice.txt", context | {"tenant": decider.member.tenant})
    send_mail(subject % {"count": count}, body, None, [decider.member.user.email])


def mail_waiting(actor: Actor) -> None:
    with acting(actor):
        due = _due()
    for decider, approvals in due.items():
        with acting(actor):
            preference = NoticePreference.objects.get_or_create(member=decider.member)[0]
        now, last = timezone.now(), preference.mailed_at
        too_soon = preference.mode == Mode.DIGEST and last and now - last < DIGEST_EVERY
        if preference.mode == Mode.OFF or too_soon:
            continue
        try:
            _send(decider, approvals)
        except OSError as error:
            logger.warning("A notice of waiting calls was not sent, and will be tried again: %s", type(error).__name__)
            continue
        with acting(actor):
            NoticePreference.objects.filter(pk=preference.pk).update(mailed_at=now)
        told = Func(F("notified"), Value(decider.member.pk), function="array_append", output_field=UUIDS)
        for approval in approvals:
            with acting(actor):  # a row at a time, or this could deadlock with a cancel
                Approval.objects.filter(pk=approval.pk, escalated_at=approval.escalated_at).update(notified=told)
