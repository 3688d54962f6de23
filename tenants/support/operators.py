"""The frame around a platform operator's changes."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Model
from django.utils.translation import gettext as _

from reins.core.errors import Denied
from tenants import epochs
from tenants.acting import acting
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Tenant, User


def require_operator(person: User) -> None:
    if not (person.is_staff and person.is_active):
        raise Denied(_("Only a platform operator may do this."))


def label(operator: User) -> str:
    return f"{operator.email[:80]} (platform operator)"  # history keeps 100 characters


def sign(instance: Model, operator: User) -> None:
    """Check the operator, and name them in the history of the instance's next save or deletion."""
    require_operator(operator)
    instance._history_user = operator  # type: ignore[attr-defined]
    instance._change_reason = label(operator)  # type: ignore[attr-defined]


def announce(tenants: Iterable[Tenant], operator: User, action: str, subject: Model, **details: Any) -> None:
    """Audit a change in each tenant that it affects, and end what was cached there."""
    for tenant in sorted(tenants, key=lambda tenant: tenant.pk):  # one order for everyone, since each takes a lock
        actor = Actor.system(tenant, label(operator))
        with acting(actor):
            record(actor, action, subject, **details)
            epochs.advance()
