from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from tenants.pages import ActionPage, ListPage
from tenants.resources.actions import Saved
from tenants.resources.forms import VersionForm
from tenants.resources.tables import newest
from tenants.resources.views import EditorPage, ResourcePage, YamlPage, may_create
from tenants.roles import Permission
from tenants.secrets.models import Secret
from tools.mcp import drift
from tools.registry import actions, advice, switches, usage
from tools.registry.arguments import arguments
from tools.registry.changes import Comparison
from tools.registry.forms import ReasonForm
from tools.registry.models import Switch, Tool, ToolVersion
from tools.registry.tables import ToolFilter, ToolTable
from tools.registry.tool_form import MOST_ROWS, ToolForm

EXAMPLE = """\
kind: Tool
name: lookup_order
# The model reads this to decide when to call the tool.
description: >
  Returns an order's status and total. Use it when a customer asks
  about an order. Never guess the id. For example, A-1001.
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
EMAIL_EXAMPLE = """\
kind: Tool
name: send_email
description: >
  Sends a plain-text email. Use it when the customer asks for something
  in writing, for example a receipt. It cannot be recalled.
email:
  host: mail.example.com
  sender: help@example.com
  allowed_domains: [example.com]  # any other recipient is refused
# auth: {type: basic, secret: smtp_login}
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
        context = super().get_context_data(waiting=waiting, may_create=may_create(self.actor, Permission.EDIT_TOOL))
        usage.supply([row.record for row in context["table"].paginated_rows], self.actor)
        return context


class ToolPage(ResourcePage):
    queryset = Tool.objects.select_related("project")
    template_name = "registry/tool.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        version, spec = context["version"], context["spec"]
        needs_colleague = self.actor.is_behind(version.author) and not self.actor.is_alone
        versions = list(context["versions"])
        usage.supply(versions, self.actor)
        return context | {
            "versions": versions,
            "arguments": list(arguments(version.spec.input)),
            "address": spec.transport.address(None),
            "endpoints": [(name, spec.address_in(name), spec.secret_in(name)) for name in spec.environments],
            "agent_secrets": spec.auth and spec.auth.agents.items(),
            "needs_colleague": needs_colleague,
            "warnings": advice.warnings(version.spec.description),
            "drift": drift.obstacle(version),
            "switch": Switch.objects.filter(subject_id=version.pk).first(),
            "trials": version.trials.order_by("-id")[:5],
            **self.comparison(version),
        }

    def comparison(self, version: ToolVersion) -> dict[str, Any]:
        other = version.compared_with(self.request.GET.get("from", ""))
        try:
            return {"comparison": other and Comparison.of(other, version)}
        except Invalid as error:
            return {"incomparable": error}


class ToolEditor(EditorPage):
    model = Tool
    queryset = Tool.objects.all()
    form_class = ToolForm
    template_name = "registry/form.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        spec = self.object and self.object.newest.spec
        if spec and (not spec.http or len(spec.input.get("properties", ())) > MOST_ROWS):
            return redirect("tool-yaml", self.object.pk)
        return super().get(request, *args, **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if "more" not in request.POST:
            return super().post(request, *args, **kwargs)
        form = self.get_form()
        form.errors.clear()  # it is still being filled in
        return self.form_invalid(form)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        secrets = Secret.objects.visible_to(self.actor).order_by("name").values_list("name", flat=True).distinct()
        return super().get_context_data(secrets=secrets, **kwargs)

    def store(self, form: VersionForm) -> Saved:
        try:
            return super().store(form)
        except Invalid as error:
            raise Invalid(*map(ToolForm.placed, error.problems)) from None


class ToolYaml(YamlPage):
    model = Tool
    queryset = Tool.objects.all()
    template_name = "registry/yaml.html"
    example = EXAMPLE

    def get_initial(self) -> dict[str, Any]:
        wants_email = not self.object and self.request.GET.get("example") == "email"
        return {"text": EMAIL_EXAMPLE} if wants_email else super().get_initial()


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


class Dangerous(ActionPage):
    queryset = Tool.objects.all()

    def perform(self) -> str:
        enabled = self.request.POST.get("enabled") == "yes"
        actions.set_dangerous_enabled(self.object, enabled=enabled, actor=self.actor)
        return (_("Enabled %(tool)s.") if enabled else _("%(tool)s is off again.")) % {"tool": self.object}


def reason_in(page: ActionPage) -> str:
    form = ReasonForm(page.request.POST)
    if not form.is_valid():
        raise Invalid.at("reason", str(form.errors["reason"][0]))
    return str(form.cleaned_data["reason"])
