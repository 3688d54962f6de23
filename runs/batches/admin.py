from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from runs.batches import actions
from runs.batches.models import Capacity
from tenants.support.admin.base import ConfigurationAdmin, operator_of


@admin.register(Capacity)
class CapacityAdmin(ConfigurationAdmin):
    list_display = fields = ("applies_to", "runs_at_once", "is_key")
    list_select_related = ("applies_to",)
    ordering = search_fields = ("applies_to__name",)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return ("applies_to",) if obj else ()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        actions.set_capacity(obj, operator=operator_of(request))
