from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from reins.core.documents import MAX_BYTES
from reins.core.errors import Invalid
from tenants.actors import Actor
from tenants.models import Project
from tenants.pages import FormPage, TemplatePage
from tenants.resources.views import may_create
from tenants.roles import Permission
from tools.imports import uploads
from tools.imports.actions import Report, import_tools
from tools.imports.forms import OptionsForm, UploadForm
from tools.imports.source import Source


def _require_builder(actor: Actor) -> None:
    if not may_create(actor, Permission.EDIT_TOOL):
        actor.require(Permission.EDIT_TOOL)


class Upload(FormPage):
    form_class = UploadForm
    template_name = "imports/upload.html"

    def get_form_kwargs(self) -> dict[str, Any]:
        _require_builder(self.actor)
        return super().get_form_kwargs()

    def save(self, form: UploadForm) -> HttpResponse:
        data = form.cleaned_data["file"].read(MAX_BYTES + 1)
        Source(data).operations()
        return redirect(reverse("tool-import-preview", query={"upload": uploads.keep(data, self.actor)}))


class Preview(TemplatePage):
    """The options are in the address, so what is imported is what was previewed."""

    template_name = "imports/preview.html"

    def _options(self) -> OptionsForm:
        projects = [
            (each.name, each.name)
            for each in Project.objects.order_by("name")
            if self.actor.can(Permission.EDIT_TOOL, each)
        ]
        if self.actor.can(Permission.EDIT_TOOL):
            projects.insert(0, ("", _("None")))
        given = self.request.GET.dict()
        return OptionsForm(given | {"project": given.get("project") or projects[0][0]}, projects=projects)

    def _import(self, data: bytes, form: OptionsForm, picked: list[str]) -> Report | None:
        if not form.is_valid():
            return None
        try:
            return import_tools(data, **form.cleaned_data, operations=picked, dry_run=not picked, actor=self.actor)
        except Invalid as error:
            for problem in error.problems:
                form.add_error(problem.field if problem.field in form.fields else None, problem.message)
            return None

    def _respond(self, picked: list[str]) -> HttpResponse:
        _require_builder(self.actor)
        data = uploads.fetch(self.request.GET.get("upload", ""), self.actor)
        if data is None:
            messages.error(self.request, _("That upload is no longer kept. Choose the file again."))
            return redirect("tool-import")
        form = self._options()
        report = self._import(data, form, picked)
        if not (picked and report):
            return self.render_to_response(self.get_context_data(form=form, report=report))
        counts = Counter(tool.result for tool in report.tools)
        message = _("Imported: %(created)d new, %(updated)d updated, %(unchanged)d unchanged.")
        messages.success(self.request, message % counts)
        for each in report.skipped[:10]:
            messages.error(self.request, f"{each.operation}: {each.reason}")
        return redirect("tools")

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._respond([])

    def post(self, request: HttpRequest) -> HttpResponse:
        picked = [each for each in request.POST.getlist("operations") if each.strip(", \r\n")]
        if not picked:
            messages.error(request, _("Tick at least one operation."))
        return self._respond(picked)
