from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from tenants.pages import ActionPage, FormPage, ListPage, TemplatePage
from tenants.resources.actions import apply
from tenants.resources.views import may_create
from tenants.roles import Permission
from tools.credentials.outside import ReachesOut
from tools.mcp import actions, drift, servers
from tools.mcp.forms import ServerForm
from tools.mcp.models import Drift
from tools.mcp.tables import DriftTable


class Connect(ReachesOut, FormPage):
    form_class = ServerForm
    template_name = "mcp/connect.html"
    found: list[servers.Candidate] | None = None

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not may_create(self.actor, Permission.EDIT_TOOL):
            self.actor.require(Permission.EDIT_TOOL)
        return super().get(request, *args, **kwargs)

    def _picks(self) -> dict[str, str | None]:
        posted = self.request.POST
        return {tool: posted.get(f"effect:{tool}") for tool in posted.getlist("tool")}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        picks = self._picks()
        rows = [
            (each, each.tool in picks, picks.get(each.tool) or each.document.get("effect", "write"))
            for each in self.found or ()
        ]
        effects = {"read": _("Read"), "write": _("Write"), "dangerous": _("Dangerous")}
        return super().get_context_data(listed=self.found is not None, rows=rows, effects=effects, **kwargs)

    def save(self, form: ServerForm) -> HttpResponse:
        server = servers.read_server(form.server(), self.actor)
        self.found = servers.candidates(server, self.outside(lambda: servers.fetch(server, self.actor)), self.actor)
        if "add" not in self.request.POST:
            return self.render_to_response(self.get_context_data(form=form))
        count = len(apply(servers.documents(server, self.found, self._picks()), actor=self.actor))
        told = ngettext(
            "Pinned %(count)d tool, for an operator to approve.",
            "Pinned %(count)d tools, for an operator to approve.",
            count,
        )
        messages.success(self.request, told % {"count": count})
        return redirect("tools")


class DriftList(ListPage):
    queryset = Drift.objects.select_related("version__resource")
    table_class = DriftTable
    template_name = "mcp/drifts.html"

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().order_by("-decided_at", "-id")  # the undecided come first


class DriftPage(TemplatePage):
    queryset = Drift.objects.select_related("version__resource", "decided_by__user")
    template_name = "mcp/drift.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(
            pinned=drift.as_text(self.object.pinned), found=drift.as_text(self.object.found)
        )


class Decide(ActionPage):
    queryset = DriftList.queryset
    accept = False

    def perform(self) -> str:
        actions.decide_drift(self.object, accept=self.accept, actor=self.actor)
        return _("Accepted. Calls resume.") if self.accept else _("Dismissed. The next call checks the service again.")


class Pin(ActionPage):
    queryset = DriftList.queryset

    def perform(self) -> str:
        version = actions.pin_anew(self.object, actor=self.actor).version
        return _("Saved %(version)s. Once it is approved, move agents to it.") % {"version": version}
