from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from tenants.models import Member
from tenants.pages import ActionPage, ListPage
from tenants.resources.tables import newest
from tenants.resources.views import ResourcePage, YamlPage, may_create
from tenants.roles import Permission
from tools.registry import actions, switches
from tools.registry.arguments import arguments
from tools.registry.forms import ReasonForm
from tools.registry.models import Tool, ToolVersion
from tools.registry.tables import ToolFilter, ToolTable

EXAMPLE = """\
kind: Tool
name: lookup_order
# The model reads this to decide when to call the tool.
description: Returns an order's status and total.
effect: read                # read | write | dangerous
http:
  method: GET
  # {order_id} is filled from the arguments. The others go in
  # the query of a GET, and otherwise in a JSON body.
  url: https://shop.example.com/orders/{order_id}
# auth: {secret: shop_key}  # sent as a bearer token
input:                      # JSON Schema, checked before every call
  type: object
  properties:
    order_id:
      type: string
      description: As printed on the receipt, such as A-1001.
      pattern: "^A-[0-9]+$"
  required: [order_id]
"""


class ToolList(ListPage):
    queryset = ToolVersion.objects.all()
    table_class = ToolTable
    filterset_class = ToolFilter
    template_name = "registry/tools.html"

    def get_queryset(self) -> QuerySet[Any]:
        return newest(super().get_queryset())

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        waiting = self.get_queryset().filter(status=ToolVersion.Status.PENDING).count()
        return super().get_context_data(waiting=waiting, may_create=may_create(self.actor, Permission.EDIT_TOOL))


class ToolPage(ResourcePage):
    queryset = Tool.objects.select_related("project")
    template_name = "registry/tool.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        version = context["version"]
        needs_colleague = self.actor.is_behind(version.author) and Member.objects.filter(is_service=False).count() > 1
        return {**context, "arguments": list(arguments(version.spec.input)), "needs_colleague": needs_colleague}


class ToolYaml(YamlPage):
    model = Tool
    queryset = Tool.objects.all()
    template_name = "registry/yaml.html"
    example = EXAMPLE


class Approve(ActionPage):
    queryset = ToolVersion.objects.select_related("resource", "author")

    def perform(self) -> str:
        actions.decide_version(self.object, approve=True, actor=self.actor)
        return _("Approved %(version)s.") % {"version": self.object}


class Reject(ActionPage):
    queryset = Approve.queryset

    def perform(self) -> str:
        actions.decide_version(self.object, approve=False, reason=reason_in(self), actor=self.actor)
        return _("Rejected %(version)s.") % {"version": self.object}


class Disable(ActionPage):
    queryset = Tool.objects.all()

    def perform(self) -> str:
        switches.switch_off(self.object, reason_in(self), actor=self.actor)
        return _("Disabled %(tool)s. No further call to it starts.") % {"tool": self.object}


class Enable(ActionPage):
    queryset = Tool.objects.all()

    def perform(self) -> str:
        switches.switch_on(self.object, actor=self.actor)
        return _("Enabled %(tool)s.") % {"tool": self.object}


def reason_in(page: ActionPage) -> str:
    form = ReasonForm(page.request.POST)
    if not form.is_valid():
        raise Invalid.at("reason", str(form.errors["reason"][0]))
    return str(form.cleaned_data["reason"])
