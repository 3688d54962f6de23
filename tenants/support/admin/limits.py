from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from tenants.support import actions
from tenants.support.admin.base import ConfigurationAdmin, operator_of
from tenants.support.models import EgressRule, Quota

LIMITS = ("requests_per_second", "runs_in_progress", "runs_per_day", "agents")


@admin.register(Quota)
class QuotaAdmin(ConfigurationAdmin):
    list_display = fields = ("applies_to", *LIMITS)
    readonly_fields = list_select_related = ("applies_to",)
    ordering = search_fields = ("applies_to__name",)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        actions.set_quota(obj, operator=operator_of(request))


@admin.register(EgressRule)
class EgressRuleAdmin(ConfigurationAdmin):
    list_display = ("target", "open_to", "note")
    list_select_related = ("applies_to",)
    fields = ("target", "applies_to", "note")
    ordering = search_fields = ("target",)

    @admin.display(description=_("tenant"), ordering="applies_to__name")
    def open_to(self, rule: EgressRule) -> str:
        return str(rule.applies_to or _("Every tenant"))

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_foreignkey(db_field, request, **kwargs)
        field.empty_label = _("Every tenant")
        return field

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_view_permission(request)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        actions.save_egress_rule(obj, operator=operator_of(request))

    def delete_model(self, request: HttpRequest, obj: EgressRule) -> None:
        actions.remove_egress_rule(obj, operator=operator_of(request))
