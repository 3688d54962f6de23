from typing import Any
from urllib.parse import urlencode

import msgspec
from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from agents.models import AgentVersion
from evals.datasets import actions, cells, importing
from evals.datasets.forms import UploadForm
from evals.datasets.models import Dataset
from evals.datasets.tables import Shown
from reins.core.errors import Conflict, Invalid
from reins.core.tabular import MAX_BYTES, Table
from runs.batches.mapping import fields_of
from tenants.pages import FormPage
from tenants.resources.tables import newest
from tenants.roles import Permission
from tools.imports import uploads

PREVIEW_ROWS = 5


class Upload(FormPage):
    queryset = Dataset.objects.all()
    permission = Permission.EDIT_DATASETS
    form_class = UploadForm
    template_name = "datasets/upload.html"

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form()
        form.fields["agent"].queryset = newest(AgentVersion.objects.visible_to(self.actor)).defer("document")
        return form

    def save(self, form: UploadForm) -> HttpResponse:
        file, agent = form.cleaned_data["file"], form.cleaned_data["agent"]
        table = importing.read_file(file.name, file.read(MAX_BYTES + 1))
        token = uploads.keep(msgspec.json.encode([table, agent and agent.pk]), self.actor)
        return redirect(f"{reverse('dataset-preview', args=[self.object.pk])}?{urlencode({'upload': token})}")


class Preview(FormPage):
    queryset = Dataset.objects.all()
    permission = Permission.EDIT_DATASETS
    form_class = forms.Form
    template_name = "datasets/preview.html"

    def _read(self) -> None:
        kept = uploads.fetch(self.request.GET.get("upload", ""), self.actor)
        try:
            self.table, pk = msgspec.json.decode(kept or b"", type=tuple[Table, str | None])
        except msgspec.DecodeError:
            raise Conflict(_("This upload has expired. Choose the file again.")) from None
        version = pk and self.find(AgentVersion.objects.all(), pk)
        self.manifest = manifest_of(version.tenant_id, version.pk) if version else None

    def get_form(self, form_class: Any = None) -> Any:
        self._read()
        form, guessed = super().get_form(), importing.guess(self.table, self.manifest)
        named = list(fields_of(self.manifest)) if self.manifest else []
        for index, column in enumerate(self.table.columns):
            names = named or [column.removeprefix("input.")]
            choices = [("", _("Leave out")), *((path, label) for path, (_kind, label) in cells.FIELDS.items())]
            choices += [(f"input.{name}", _("The input's field %(name)s") % {"name": name}) for name in names]
            field = forms.ChoiceField(label=column, choices=choices, required=False, initial=guessed.get(column, ""))
            form.fields[f"column{index}"] = field
        form.fields["replace"] = forms.BooleanField(label=_("Replace all the present cases"), required=False)
        return form

    def _preview(self, form: forms.Form) -> importing.Preview:
        mapping = {column: form[f"column{index}"].value() or "" for index, column in enumerate(self.table.columns)}
        return importing.preview(self.table, mapping, self.manifest)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        try:
            found = self._preview(context["form"])
        except Invalid as error:
            return context | {"unmapped": error.problems}
        shown = [Shown(case, number) for number, case in enumerate(found.cases[:PREVIEW_ROWS], 1)]
        left_out = [column for column, path in found.mapping.items() if not path]
        return context | {"preview": found, "cases": shown, "left_out": left_out}

    def save(self, form: forms.Form) -> HttpResponse:
        if "import" not in self.request.POST or (found := self._preview(form)).mistakes:
            return self.form_invalid(form)
        saved = actions.add_cases(self.object, found.complete(), replace=form.cleaned_data["replace"], actor=self.actor)
        message = _("%(version)s is unchanged.") if saved.result == "unchanged" else _("Saved %(version)s.")
        messages.success(self.request, message % {"version": saved.version})
        return redirect(self.object)
