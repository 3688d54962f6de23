"""Looking for drift in tools that nobody is calling, and telling operators of it."""

import logging
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.core.mail import send_mass_mail
from django.db.models import BooleanField
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _

from reins.core.db.scope import briefly, tenant_scope
from reins.core.http import Abort, HttpError
from reins.core.masking import mask
from reins.core.periodic import every, isolated
from tenants.models import Environment, Member, Tenant
from tenants.roles import Role
from tenants.secrets.access import SecretUnavailable
from tenants.support import egress
from tools.mcp import drift
from tools.mcp.models import Drift
from tools.registry.models import ToolVersion
from tools.registry.transports.base import Caller, Line

logger = logging.getLogger(__name__)


@every(300)
def look_for_drift() -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(_take_turn, Tenant.objects.filter(is_active=True)))


def _take_turn(tenant: Tenant) -> None:
    with isolated("tenant", tenant.pk):
        look_in(tenant)


def look_in(tenant: Tenant) -> None:
    """At each tool's newest approved version. Older ones are checked when they are called."""
    pins = RawSQL("COALESCE(document -> 'mcp', document -> 'remote_version') IS NOT NULL", [], BooleanField())
    with briefly(), tenant_scope(tenant.pk):
        approved = ToolVersion.objects.filter(status=ToolVersion.Status.APPROVED, resource__disabled_reason="")
        newest = approved.order_by("resource", "-number").distinct("resource").values("pk")
        versions = list(ToolVersion.objects.filter(pins, pk__in=newest).select_related("resource"))
    silent: set[str] = set()  # so that a dead server costs one timeout, not one for each of its tools
    for version in versions:
        seen: set[str] = set()
        for environment in reversed(Environment.values):
            if (address := version.spec.address_in(environment)) in seen | silent:
                continue
            caller = Caller.outside_runs(tenant.pk, tenant.epoch, environment)
            try:
                drift.look(version, Line(caller, 10, Abort(), egress.allowed(tenant.pk, tenant.epoch)))
            except drift.Drifted:
                pass
            except SecretUnavailable:
                continue  # another environment may have the secret
            except HttpError as error:
                logger.warning("%s of tenant %s could not be checked for drift. %s", version, tenant.pk, error)
                silent.update([address] if error.transient else [])
            seen.add(address)


@every(60)
def announce_drift() -> None:
    if settings.EMAIL_HOST:
        for tenant in Tenant.objects.filter(is_active=True):
            with isolated("tenant", tenant.pk):
                announce_in(tenant)


def announce_in(tenant: Tenant) -> None:
    with tenant_scope(tenant.pk):
        untold = Drift.objects.filter(state=Drift.State.OPEN, announced=False).select_related("version__resource")
        drifts = list(untold.select_for_update(of=["self"], no_key=True, skip_locked=True)[:50])
        if not drifts:
            return
        claimed = Drift.objects.filter(pk__in=[each.pk for each in drifts])
        claimed.update(announced=True)
        people = Member.objects.current().filter(is_service=False, roles__overlap=[Role.OPERATOR, Role.OWNER])
        addresses = list(people.values_list("user__email", flat=True))
    subject = _("Calls to tools are blocked in %(tenant)s") % {"tenant": tenant.slug}
    body = "\n\n".join(map(_notice, drifts))
    try:
        send_mass_mail([(subject, body, None, [address]) for address in addresses])
    except OSError as error:
        logger.warning("Operators of tenant %s have not been told of drift yet: %s", tenant.pk, error)
        with tenant_scope(tenant.pk):
            claimed.update(announced=False)


def _notice(found: Drift) -> str:
    link = settings.PUBLIC_URL + found.get_absolute_url()
    return f"{found.version}: {found.summary}\n{link}\n\n{mask(drift.difference(found))[:3000]}"
