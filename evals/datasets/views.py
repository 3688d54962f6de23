from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from evals.datasets import actions, capturing, cells, changes, exporting
from evals.datasets.forms import CaptureForm, CaseForm, NewDatasetForm
from evals.datasets.models import Dataset, DatasetVersion
from evals.datasets.tables import DatasetTable, Shown
from evals.datasets.uses import uses
from runs.models import Run
from tenants.pages import ActionPage, FormPage, ListPage, Page, TemplatePage
from tenants.resources.tables import NameFilter, newest
from tenants.resources.views import LISTED_VERSIONS, EditorPage, YamlPage
from tenants.roles import Permission

PER_PAGE = 50


def _number(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise Http404
    return int(text)


def _chosen(dataset: Dataset, number: str | None) -> DatasetVersion:
    version: DatasetVersion = get_object_or_404(dataset.versions, number=_number(number)) if number else dataset.newest
    return version


def _case_url(dataset: Dataset, number: int) -> str:
    return f"{reverse('dataset-case', args=[dataset.pk])}?number={number}"


class DatasetList(ListPage):
    permission = Permission.VIEW_DATASETS
    table_class = DatasetTable
    filterset_class = NameFilter
    template_name = "datasets/list.html"

    def get_queryset(self) -> QuerySet[Any]:
        return newest(DatasetVersion.objects.visible_to(self.actor)).select_related("author__user").defer("document")


class DatasetPage(TemplatePage):
    queryset = Dataset.objects.all()
    template_name = "datasets/dataset.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        version, query = _chosen(self.object, self.request.GET.get("version")), self.request.GET.get("q", "").strip()
        editable = version == self.object.newest and self.actor.can(Permission.EDIT_DATASETS)
        numbered = list(enumerate(version.spec.cases, 1))
        if query:
            numbered = [each for each in numbered if query.casefold() in cells.as_json(each[1]).casefold()]
        page = Paginator(numbered, PER_PAGE).get_page(self.request.GET.get("page"))
        return super().get_context_data(
            version=version,
            versions=self.object.versions.select_related("author")
            .defer("document")
            .order_by("-number")[:LISTED_VERSIONS],
            page=page,
            query=query,
            editable=editable,
            cases=[Shown(case, number, _case_url(self.object, number) if editable else "") for number, case in page],
            changes=version.parent and changes.between(version.parent.spec.cases, version.spec.cases),
            uses=uses(version, self.actor),
        )


class NewDataset(EditorPage):
    model = Dataset
    permission = Permission.EDIT_DATASETS
    form_class = NewDatasetForm
    template_name = "datasets/new.html"


class DatasetYaml(YamlPage):
    model = Dataset
    queryset = Dataset.objects.all()
    template_name = "datasets/yaml.html"


class Export(Page):
    queryset = Dataset.objects.all()

    def get(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        return exporting.download(_chosen(self.object, request.GET.get("version")), request.GET.get("as", "csv"))


class CasePage(FormPage):
    queryset = Dataset.objects.all()
    permission = Permission.EDIT_DATASETS
    form_class = CaseForm
    template_name = "datasets/case.html"

    def get_form_kwargs(self) -> dict[str, Any]:
        # The version that the person was shown, since a number may mean another case in a later one.
        version = _chosen(self.object, self.request.POST.get("based_on"))
        cases, self.number = version.document["cases"], _number(self.request.GET.get("number", "0"))
        if self.number > len(cases):
            raise Http404
        case = cases[self.number - 1] if self.number else {}
        like = (case or (cases[-1] if cases else {"input": {"message": ""}}))["input"]
        return super().get_form_kwargs() | {"case": case, "like": like, "initial": {"based_on": version.number}}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"number": self.number}

    def save(self, form: CaseForm) -> HttpResponse:
        based_on = form.cleaned_data["based_on"]
        saved = actions.put_case(self.object, self.number or None, form.edited(), based_on=based_on, actor=self.actor)
        message = _("%(version)s is unchanged.") if saved.result == "unchanged" else _("Saved %(version)s.")
        messages.success(self.request, message % {"version": saved.version})
        return redirect(self.object)


class RemoveCase(ActionPage):
    queryset = Dataset.objects.all()
    permission = Permission.EDIT_DATASETS

    def perform(self) -> str:
        number, based_on = (_number(self.request.POST.get(name, "")) for name in ("number", "based_on"))
        saved = actions.put_case(self.object, number, None, based_on=based_on, actor=self.actor)
        return _("Saved %(version)s without that case.") % {"version": saved.version}

    def back(self, fallback: Any = "/") -> HttpResponse:
        return redirect(self.object)


class Capture(FormPage):
    queryset = Run.objects.select_related("agent")
    permission = Permission.EDIT_DATASETS
    form_class = CaptureForm
    template_name = "datasets/capture.html"

    def get_form(self, form_class: Any = None) -> Any:
        form, default = super().get_form(), capturing.default_name(self.object)
        form.fields["dataset"].queryset = Dataset.objects.visible_to(self.actor).exclude(name=default).order_by("name")
        form.fields["dataset"].empty_label = default
        return form

    def save(self, form: CaptureForm) -> HttpResponse:
        captured = capturing.capture(self.object, form.cleaned_data["dataset"], actor=self.actor)
        if not captured.is_new:
            messages.info(self.request, _("This run is a case here already."))
        else:
            messages.success(self.request, _("Saved %(version)s. Check what the case expects.") % vars(captured))
            masked = _("Masking changed %(places)s. Put made-up values there if the agent needs whole ones.")
            told = masked % {"places": ", ".join(captured.masked[:20])}
            messages.info(self.request, told if captured.masked else _("Masking changed nothing."))
        return redirect(_case_url(captured.version.resource, captured.number))
