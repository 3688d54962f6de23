from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from unfold import widgets

from reins.core.db.scope import tenant_scope
from reins.core.errors import Refusal
from tenants.models import Tenant, User
from tenants.models.people import SERVICE_DOMAIN
from tenants.support import actions, grants
from tenants.support.admin.base import ConfigurationAdmin, operator_of, show_refusal
from tenants.support.admin.visits import SESSION_VISIT
from tenants.support.models import MAX_GRANT_HOURS, SupportGrant, SupportPolicy


class TenantForm(forms.ModelForm[Tenant]):
    email = forms.EmailField(
        label=_("First owner"),
        widget=widgets.UnfoldAdminEmailInputWidget,
        help_text=_("The address to invite. Once someone has joined, only the tenant's owners add members."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["email"].required = self.instance._state.adding


class GrantForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=500,
        widget=widgets.UnfoldAdminTextInputWidget,
        help_text=_("The tenant's owners and auditors read this."),
    )
    hours = forms.IntegerField(
        label=_("Hours"),
        initial=4,
        min_value=1,
        max_value=MAX_GRANT_HOURS,
        widget=widgets.UnfoldAdminIntegerFieldWidget,
    )


@admin.register(Tenant)
class TenantAdmin(ConfigurationAdmin):
    form = TenantForm
    list_display = ("name", "slug", "is_active", "created_at", "support")
    list_filter = ("is_active",)
    search_fields = ("name", "slug")
    ordering = ("name",)

    @admin.display(description=_("content"))
    def support(self, tenant: Tenant) -> str:
        link = '<a class="text-primary-600 dark:text-primary-500" href="{}">{}</a>'
        return format_html(link, reverse("admin:support_access", args=[tenant.pk]), _("Support access"))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def get_fields(self, request: HttpRequest, obj: Tenant | None = None) -> tuple[str, ...]:
        if obj is None:
            return ("name", "slug", "email")
        return ("name", "slug", "is_active", "created_at", "email" if actions.awaits_owner(obj) else "support")

    def get_readonly_fields(self, request: HttpRequest, obj: Tenant | None = None) -> tuple[str, ...]:
        return ("slug", "created_at", "support") if obj else ()

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        kwargs["labels"] = {"is_active": _("Active"), "slug": _("Short name")}
        kwargs["help_texts"] = {
            "is_active": _("While a tenant is suspended, its people and keys are refused and its runs make no call."),
            "slug": _("For commands. It cannot change."),
        }
        return super().get_form(request, obj, change, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        operator = operator_of(request)
        if change:
            actions.change_tenant(obj, name=obj.name, is_active=obj.is_active, operator=operator)
        else:
            obj.pk = actions.open_tenant(obj.slug, obj.name, operator=operator).pk
        if email := form.cleaned_data["email"]:
            link = actions.invite_first_owner(obj, email, operator=operator)
            messages.info(request, _("Give the owner this link, which is shown only now: %(link)s") % {"link": link})

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("<uuid:pk>/support/", view(self.support_view), name="support_access"),
            path("<uuid:pk>/support/enter/", view(require_POST(self.enter_view)), name="support_enter"),
            path("<uuid:pk>/support/end/", view(require_POST(self.end_view)), name="support_end"),
            *super().get_urls(),
        ]

    def support_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        tenant, operator = get_object_or_404(Tenant, pk=pk), operator_of(request)
        form = GrantForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                grants.request_grant(tenant, **form.cleaned_data, operator=operator)
                return redirect(request.path)
            except Refusal as refusal:
                show_refusal(form, refusal)
        with tenant_scope(tenant.pk):
            own = SupportGrant.objects.filter(operator=operator).order_by("-id")
            state = {"grants": list(own[:20]), "grant": own.open().first(), "policy": SupportPolicy.current()}
        title = _("Support access to %(tenant)s") % {"tenant": tenant}
        context = {**self.admin_site.each_context(request), **state, "title": title, "tenant": tenant, "form": form}
        return TemplateResponse(request, "admin/support_access.html", context)

    def enter_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        request.session[SESSION_VISIT] = str(get_object_or_404(Tenant, pk=pk).pk)
        return redirect("admin:runs_run_changelist")

    def end_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        grants.give_up_grants(get_object_or_404(Tenant, pk=pk), operator=operator_of(request))
        messages.success(request, _("Your access has ended."))
        return redirect("admin:support_access", pk)


@admin.register(User)
class PersonAdmin(ConfigurationAdmin):
    """No address and no password can be set here, since either would let an operator become the person."""

    list_display = fields = ("email", "is_active", "is_staff", "last_login", "created_at")
    readonly_fields = ("email", "last_login", "created_at")
    list_filter = ("is_active", "is_staff")
    ordering = search_fields = ("email",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return User.objects.exclude(email__endswith=f"@{SERVICE_DOMAIN}")  # service accounts are their tenants' own

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        help_texts = {
            "is_active": _("Turning this off ends their sessions, keys and streams in every tenant."),
            "is_staff": _("Opens this admin to them, and no tenant's content."),
        }
        return super().get_form(
            request, obj, change, labels={"is_active": _("Active")}, help_texts=help_texts, **kwargs
        )

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        actions.change_person(obj, is_active=obj.is_active, is_staff=obj.is_staff, operator=operator_of(request))
