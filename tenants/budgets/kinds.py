from typing import Any

from django.dispatch import receiver

from tenants.actions import tenant_created
from tenants.budgets.actions import save_budget
from tenants.budgets.models import Budget
from tenants.resources.actions import KINDS, Kind

KINDS["Budget"] = Kind(save_budget, order=40)


@receiver(tenant_created)
def begin_with_limits(**_: Any) -> None:
    Budget.objects.create(name="tenant-monthly", scope="tenant", period="month", limit_usd=1000)
    Budget.objects.create(name="agent-daily", scope="agent", period="day", limit_usd=100)
