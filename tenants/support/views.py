from typing import Any

import django_tables2 as tables
from django.db.models import Count, QuerySet
from django.utils.translation import gettext_lazy as _

from reins.core.tables import NumberColumn, Table, TimeColumn
from reins.core.ui.marks import badge
from tenants.pages import ActionPage, ListPage
from tenants.roles import Permission
from tenants.support import grants
from tenants.support.models import SupportGrant, SupportPolicy, SupportUse
from tenants.support.quotas import quota_of


class GrantTable(Table):
    reason = tables.Column(_("Reason"), linkify=True)
    operator = tables.Column(_("Operator"))
    status = tables.Column(_("State"))
    used = NumberColumn(_("Pages opened"))
    created_at = TimeColumn(_("Asked"))

    def render_status(self, value: SupportGrant.Status) -> str:
        return badge(value, value.label)


class UseTable(Table):
    page = tables.Column(_("Page"))
    path = tables.Column(_("Address"), attrs={"td": {"class": "text-secondary text-break"}})
    created_at = TimeColumn(_("Opened"))


class Grants(ListPage):
    template_name = "support/grants.html"
    queryset = SupportGrant.objects.select_related("operator").annotate(used=Count("uses")).order_by("-id")
    permission = Permission.VIEW_AUDIT
    table_class = GrantTable

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(policy=SupportPolicy.current(), quota=quota_of(self.actor.tenant), **kwargs)


class Grant(ListPage):
    template_name = "support/grant.html"
    queryset = SupportGrant.objects.select_related("operator", "approved_by")
    table_class = UseTable

    def get_queryset(self) -> QuerySet[SupportUse]:
        return SupportUse.objects.filter(grant=self.object).order_by("-id")


class Approve(ActionPage):
    queryset = SupportGrant.objects.all()

    def perform(self) -> str:
        grants.approve_grant(self.object, actor=self.actor)
        return str(_("Approved. Each page that the operator opens is listed here."))


class Revoke(ActionPage):
    queryset = SupportGrant.objects.all()

    def perform(self) -> str:
        grants.revoke_grant(self.object, actor=self.actor)
        return str(_("The operator has no access under this grant."))


class SetPolicy(ActionPage):
    permission = Permission.MANAGE_MEMBERS

    def perform(self) -> str:
        # Only the exact word loosens it.
        if grants.set_policy(needs_approval=self.request.POST.get("approval") != "no", actor=self.actor).needs_approval:
            return str(_("Operators now need an owner's approval."))
        return str(_("Operators may now open a grant themselves."))
