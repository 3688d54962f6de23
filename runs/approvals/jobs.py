from uuid import uuid4

from django.conf import settings

from reins.core import valkey
from reins.core.limits import Slots
from reins.core.periodic import every, isolated
from runs.approvals import deadlines, notices
from tenants.actors import Actor
from tenants.models import Tenant

LONGEST_MAILING_SECONDS = 600


def _tenants(*, overdue: bool) -> list[Tenant]:
    return list(Tenant.objects.raw("SELECT * FROM reins_tenants_with_approvals(%s)", [overdue]))


@every(5)
def enforce_deadlines() -> None:
    for tenant in _tenants(overdue=True):
        with isolated("tenant", tenant.pk):
            deadlines.enforce(Actor.system(tenant, deadlines.BY))


@every(30)
def mail_approvers() -> None:
    for tenant in _tenants(overdue=False) if settings.EMAIL_HOST else ():
        turn, holder = Slots(valkey.name(tenant.pk, "approval-notices"), 1), uuid4().hex
        if turn.take(holder, LONGEST_MAILING_SECONDS):  # or a second scheduler would send the same mail
            try:
                with isolated("tenant", tenant.pk):
                    notices.mail_waiting(Actor.system(tenant, "notices"))
            finally:
                turn.release(holder)
