from itertools import islice
from typing import Any

import django_tables2 as tables
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from reins.core.db.scope import rows
from reins.core.errors import Invalid
from reins.core.tables import MoneyColumn, NumberColumn, StatusColumn, Table, TimeColumn
from reins.core.tabular import MAX_BYTES
from runs.batches import actions, mapping, results
from runs.batches.api import PREVIEW_ROWS
from runs.batches.models import Batch, Seat
from tenants.models import Environment
from tenants.pages import ActionPage, FormPage, ListPage, Page, TemplatePage
from tenants.roles import Permission

BATCHES = Batch.objects.select_related("agent", "requester").defer("sealed").order_by("-id")
FIELD = "field."  # before the name of an input field, in a query or a form


class BatchTable(Table):
    name = tables.Column(_("Table"), linkify=True)
    status = StatusColumn(_("State"))
    agent = tables.Column(_("Agent"))
    environment = tables.Column(_("Environment"))
    total = NumberColumn(_("Rows"))
    requester = tables.Column(_("Started by"))
    created_at = TimeColumn(_("When"))


class RowTable(Table):
    number = tables.Column(_("Row"))
    request = tables.Column(
        _("Request"), "run__summary", linkify=lambda record: record.run and record.run.get_absolute_url()
    )
    status = StatusColumn(_("State"), "run__status")
    error = tables.Column(_("Error"), empty_values=())
    cost = MoneyColumn(_("Cost"), "run__cost_usd")

    def render_error(self, record: Any) -> str:
        return str(record.run.error if record.run else record.error)


class BatchList(ListPage):
    template_name = "batches/list.html"
    queryset = BATCHES
    table_class = BatchTable


class UploadForm(forms.Form):
    agent = forms.ModelChoiceField(Agent.objects.none(), label=_("Agent"), empty_label=None)
    environment = forms.ChoiceField(label=_("Environment"), choices=Environment.choices)
    file = forms.FileField(
        label=_("Table"),
        help_text=_("CSV, Excel or JSON Lines, of up to 50,000 rows and 20 MB."),
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.jsonl,.ndjson"}),
    )


class Upload(FormPage):
    template_name = "batches/upload.html"
    form_class = UploadForm

    def get_initial(self) -> dict[str, Any]:
        return {"environment": "dev" if self.actor.can(Permission.TEST_AGENT) else "prod"}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form()
        form.fields["agent"].queryset = Agent.objects.visible_to(self.actor).order_by("name")
        return form

    def save(self, form: UploadForm) -> HttpResponse:
        agent, environment, file = (form.cleaned_data[name] for name in ("agent", "environment", "file"))
        return redirect(actions.upload(agent, environment, file.name, file.read(MAX_BYTES + 1), actor=self.actor))


def _chosen(given: Any) -> mapping.Mapping | None:
    named = {name.removeprefix(FIELD): column for name, column in given.items() if name.startswith(FIELD)}
    return {name: column for name, column in named.items() if column} if named else None


class BatchPage(ListPage):
    queryset = BATCHES
    table_class = RowTable

    def get_template_names(self) -> list[str]:
        return ["batches/draft.html" if self.object.status == Batch.Status.DRAFT else "batches/batch.html"]

    def get_queryset(self) -> Any:
        return self.object.rows.exclude(run=None, error="").select_related("run").order_by("number")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        batch = self.object
        if batch.status != Batch.Status.DRAFT:
            may_cancel = batch.status == Batch.Status.RUNNING and actions.may_cancel(batch, self.actor)
            return super().get_context_data(progress=results.progress(batch), may_cancel=may_cancel)
        table, manifest = actions.table_of(batch, self.actor), actions.deployed(batch.agent, batch.environment)
        chosen = _chosen(self.request.GET)
        chosen = mapping.guess(table, manifest) if chosen is None else chosen
        context: dict[str, Any] = {"columns": table.columns, "titles": table.titles}
        context["fields"] = [(name, chosen.get(name, "")) for name in mapping.fields_of(manifest) or table.columns]
        try:
            context["checked"] = checked = mapping.check(table, manifest, chosen)
        except Invalid as error:
            context["problems"] = [
                (each.field.removeprefix("mapping").lstrip("."), each.message) for each in error.problems
            ]
        else:
            first = islice(checked.inputs.items(), PREVIEW_ROWS)
            context["first"] = [(number, [given.get(name) for name in checked.mapping]) for number, given in first]
        return TemplatePage.get_context_data(self, **context)


class Start(ActionPage):
    queryset = BATCHES

    def perform(self) -> str:
        actions.start_batch(self.object, _chosen(self.request.POST), actor=self.actor)
        return str(_("The batch has started."))


class Cancel(ActionPage):
    queryset = BATCHES

    def perform(self) -> str:
        actions.cancel_batch(self.object, actor=self.actor)
        return str(_("The batch is cancelled. No further row will start."))


class Download(Page):
    queryset = BATCHES

    def get(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        return results.download(self.object, self.actor, lines=request.GET.get("as") == "jsonl")


class LimitForm(forms.Form):
    runs_at_once = forms.IntegerField(
        label=_("Runs at once"),
        required=False,
        min_value=1,
        help_text=_("Over all versions and environments. Leave it empty to have only the tenant's limit."),
    )


class Limit(FormPage):
    template_name = "batches/limit.html"
    queryset = Agent.objects.all()
    form_class = LimitForm
    permission = Permission.EDIT_AGENT

    def get_initial(self) -> dict[str, Any]:
        return {"runs_at_once": actions.limit_of(self.object)}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        sql = "SELECT reins_tenant_limit(%s), count(*) FROM reins_taken_seats(%s) WHERE agent_id = %s"
        [(most, working)] = rows(sql, [self.object.tenant_id, self.object.tenant_id, self.object.pk])
        waiting = Seat.objects.filter(agent_id=self.object.pk, offered_until=None).exclude(waiting_since=None).count()
        return super().get_context_data(tenant_limit=most, working=working, waiting=waiting, **kwargs)

    def save(self, form: LimitForm) -> HttpResponse:
        actions.limit_agent(self.object, form.cleaned_data["runs_at_once"], actor=self.actor)
        messages.success(self.request, _("The limit is saved."))
        return redirect("agent-concurrency", self.object.pk)
