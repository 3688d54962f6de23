from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from tenants.models import Tenant
from tenants.support.admin.base import ConfigurationAdmin, operator_of
from tenants.support.admin.visits import VersionAdmin
from tools.llm.models import ModelVersion, SharedModel
from tools.llm.shared import save_shared_model

admin.site.register(ModelVersion, VersionAdmin)


def _tenants() -> list[tuple[str, str]]:
    return [(tenant.slug, f"{tenant.name} ({tenant.slug})") for tenant in Tenant.objects.order_by("name")]


class SharedModelForm(forms.ModelForm[SharedModel]):
    key = forms.CharField(
        label=_("API key"),
        required=False,
        widget=widgets.UnfoldAdminPasswordWidget(attrs={"autocomplete": "new-password"}),
        help_text=_("It is never shown again. Leave it empty to keep the present key."),
    )
    chosen = forms.MultipleChoiceField(
        label=_("Or only to"),
        choices=_tenants,
        required=False,
        widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
        help_text=_("A tenant that you take it from can make no further call to it."),
    )


@admin.register(SharedModel)
class SharedModelAdmin(ConfigurationAdmin):
    form = SharedModelForm
    list_display = ("__str__", "model", "base_url", "input_price", "output_price", "offered_to")
    ordering = search_fields = ("name",)
    fieldsets = (
        (None, {"fields": ("name", "provider", "purpose", "base_url", "model", "key", "key_set_at")}),
        (_("Tenants"), {"fields": ("for_all", "chosen")}),
        (_("USD per million tokens"), {"fields": ("input_price", "output_price", "cached_input_price")}),
        (_("Calls"), {"fields": ("max_output_tokens", "timeout_s", "stream", "classification")}),
        (
            _("Limits, for all tenants together"),
            {"fields": ("concurrency", "requests_per_minute", "tokens_per_minute")},
        ),
    )

    @admin.display(description=_("offered to"))
    def offered_to(self, model: SharedModel) -> str:
        return str(_("Every tenant") if model.for_all else ", ".join(model.chosen) or _("Nobody"))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def get_readonly_fields(self, request: HttpRequest, obj: SharedModel | None = None) -> tuple[str, ...]:
        return ("name", "key_set_at") if obj else ("key_set_at",)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        save_shared_model(obj, form.cleaned_data["key"], operator=operator_of(request))
