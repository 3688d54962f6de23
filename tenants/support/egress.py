"""The private addresses that operators have opened to a tenant's tools and models."""

import re
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from reins.core.db.scope import briefly
from reins.core.errors import Invalid
from tenants.support.models import EgressRule

_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[a-z0-9_.-]+))(?::(?P<port>[1-9][0-9]{0,4}))?")


@lru_cache(maxsize=4096)
def allowed(tenant_id: UUID, epoch: int) -> tuple[str, ...]:
    """For `allow=` in reins.core.http. Needs no tenant scope."""
    with briefly():
        rules = EgressRule.objects.filter(Q(applies_to=None) | Q(applies_to=tenant_id))
        return tuple(rules.order_by("target").values_list("target", flat=True))


def normalise(target: str) -> str:
    try:
        return _normal(target.strip().lower())
    except ValueError:
        message = _("Give a host, host:port or network, such as crm.internal:8443 or 10.2.0.0/16, and no scheme.")
        raise Invalid.at("target", message) from None


def _normal(target: str) -> str:
    if "/" in target:
        return str(ip_network(target))  # strict, so that 10.1.2.3/8 does not quietly open all of 10.0.0.0/8
    parts = _HOST_AND_PORT.fullmatch(target)
    if parts is None:
        return str(IPv6Address(target))
    if int(parts["port"] or 0) > 65535 or "" in (parts["host"] or "-").removesuffix(".").split("."):
        raise ValueError(target)
    if parts["ipv6"] or parts["host"].replace(".", "").isdigit():
        ip_address(parts["ipv6"] or parts["host"])
    return target
