from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents import write_grants
from agents.models import AgentVersion, WriteGrant
from agents.tables import GrantFilter, GrantTable
from tenants.pages import ActionPage, ListPage
from tools.registry.views import reason_in


class GrantList(ListPage):
    queryset = WriteGrant.objects.select_related("agent", "tool_version__resource", "requester", "decided_by")
    table_class = GrantTable
    filterset_class = GrantFilter
    template_name = "agents/grants.html"

    def get_queryset(self) -> QuerySet[Any]:
        grants: QuerySet[Any] = super().get_queryset().alias(decided=~Q(status=WriteGrant.Status.PENDING))
        return grants.order_by("decided", "-id")


class RequestGrants(ActionPage):
    queryset = AgentVersion.objects.select_related("resource")

    def perform(self) -> str:
        write_grants.request(self.object, reason_in(self), actor=self.actor)
        return _("Requested. An operator decides, under Tools.")


class Grant(ActionPage):
    queryset = GrantList.queryset

    def perform(self) -> str:
        return _("Granted %(grant)s.") % {"grant": write_grants.decide(self.object, approve=True, actor=self.actor)}


class Refuse(ActionPage):
    queryset = GrantList.queryset

    def perform(self) -> str:
        grant = write_grants.decide(self.object, approve=False, reason=reason_in(self), actor=self.actor)
        return f"{grant.get_status_display()}: {grant}."
