"""Spend and health across tenants, for the admin's first page."""

from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

import redis
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _

from reins.core import valkey
from reins.core.db.fields import first_id_at
from reins.core.db.scope import rows
from reins.core.ui.formats import duration, money
from runs.tasks import HEARTBEAT
from tenants.models import Tenant

MOST_ROWS = 100


@dataclass
class Figures:
    runs_today: int = 0
    failed_today: int = 0
    cost_today: Decimal = Decimal(0)
    runs_month: int = 0
    failed_month: int = 0
    cost_month: Decimal = Decimal(0)
    queued: int = 0
    waiting: int = 0
    overdue_seconds: float = 0

    def shown(self) -> dict[str, str]:
        return {
            **{field.name: f"{getattr(self, field.name):,}" for field in fields(self)},
            "cost_today": money(self.cost_today),
            "cost_month": money(self.cost_month),
            "overdue_seconds": duration(self.overdue_seconds) if self.overdue_seconds else "–",
        }


def by_tenant() -> list[tuple[Tenant, Figures]]:
    """The biggest spenders first. A run's cost counts towards the day on which it began."""
    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    found = rows(
        "SELECT * FROM reins_platform_figures(%s, %s)", [first_id_at(today), first_id_at(today.replace(day=1))]
    )
    figures = {tenant_id: Figures(*numbers) for tenant_id, *numbers in found}
    pairs = [(tenant, figures.get(tenant.pk, Figures())) for tenant in Tenant.objects.order_by("name")]
    return sorted(pairs, key=lambda pair: (pair[1].cost_month, pair[1].runs_month), reverse=True)


def _total(parts: list[Figures]) -> Figures:
    sums: list[Any] = [sum(getattr(part, field.name) for part in parts) for field in fields(Figures)]
    total = Figures(*sums)
    total.overdue_seconds = max((part.overdue_seconds for part in parts), default=0)
    return total


def _workers() -> str:
    try:
        return _("Running") if valkey.client().exists(HEARTBEAT) else _("No heartbeat")
    except redis.RedisError:
        return _("Valkey is away")


def _link(tenant: Tenant) -> str:
    name = tenant.name if tenant.is_active else _("%(tenant)s (suspended)") % {"tenant": tenant}
    address = reverse("admin:tenants_tenant_change", args=[tenant.pk])
    return format_html('<a class="text-primary-600 dark:text-primary-500" href="{}">{}</a>', address, name)


def add_figures(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    tenants = by_tenant()
    headers = [_("Tenant"), _("Runs today"), _("Failed"), _("Cost"), _("Runs this month"), _("Failed"), _("Cost")]
    table = {
        "headers": [*headers, _("Queued"), _("Waiting"), _("Oldest due")],
        "rows": [[_link(tenant), *figures.shown().values()] for tenant, figures in tenants[:MOST_ROWS]],
    }
    return context | {
        "title": _("Overview"),
        "workers": _workers(),
        "total": _total([figures for _tenant, figures in tenants]).shown(),
        "table": table,
        "unlisted": len(tenants[MOST_ROWS:]),
    }
