from typing import Any

import django_tables2 as tables
from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.manifest import manifest_of
from agents.models import AgentVersion
from reins.core.documents import dump_yaml, load_yaml
from reins.core.errors import Invalid
from reins.core.forms import CodeArea, TextField
from reins.core.tables import StatusColumn, Table, TimeColumn
from runs.engine.script import plausible
from runs.models import Run
from runs.rehearsals import actions, findings
from runs.rehearsals.models import Rehearsal
from tenants.pages import FormPage, ListPage, TemplatePage
from tenants.roles import Permission

ROWS_PER_PAGE = 200


class RehearsalTable(Table):
    request = tables.Column(_("Request"), "run__summary", linkify=True, default=_("No text"))
    purpose = tables.Column(_("Purpose"))
    version = tables.Column(_("Agent"), "run__version")
    status = StatusColumn(_("State"), "run__status")
    started_by = tables.Column(_("Started by"))
    created_at = TimeColumn(_("When"))


class RehearsalList(ListPage):
    template_name = "rehearsals/list.html"
    queryset = Rehearsal.objects.select_related("run__version__resource").order_by("-id")
    table_class = RehearsalTable


class RehearsalPage(TemplatePage):
    template_name = "rehearsals/rehearsal.html"
    queryset = Rehearsal.objects.select_related("run__version__resource")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        rehearsal = self.object
        run, source, verdict = rehearsal.run, findings.source_of(rehearsal, self.actor), findings.verdict(rehearsal)
        prompts = None
        if source and verdict and verdict.difference == "prompt" and verdict.run_id == run.pk:
            prompts = findings.prompts(source, run, verdict.node, self.actor)
        page = Paginator(findings.steps(rehearsal, self.actor), ROWS_PER_PAGE).get_page(self.request.GET.get("page"))
        return super().get_context_data(run=run, source=source, verdict=verdict, prompts=prompts, page=page)


class ReplayForm(forms.Form):
    version = forms.ModelChoiceField(AgentVersion.objects.none(), label=_("Version"), empty_label=None)
    from_seq = forms.TypedChoiceField(
        label=_("From step"),
        coerce=int,
        help_text=_("Earlier steps get their recorded results without being compared."),
    )
    on_divergence = forms.ChoiceField(
        label=_("Where it diverges"),
        choices=[("stop", _("Stop")), ("live", _("Go on with the live model, at its usual cost"))],
        initial="stop",
        widget=forms.RadioSelect,
    )


class Replay(FormPage):
    template_name = "rehearsals/replay.html"
    queryset = Run.objects.select_related("agent")
    form_class = ReplayForm

    def get_initial(self) -> dict[str, Any]:
        return {"version": self.object.version_id, "from_seq": self.request.GET.get("from")}

    def get_form(self, form_class: Any = None) -> Any:
        self.actor.require(Permission.REPLAY_RUNS, self.object.agent)
        form = super().get_form()
        versions = AgentVersion.objects.visible_to(self.actor).filter(resource=self.object.agent_id)
        form.fields["version"].queryset = versions.select_related("resource").defer("document").order_by("-number")
        calls = [line for line in findings.lines_of(self.object) if not line.place[1].startswith(("node.", "end"))]
        steps = [(line.seq, f"{number}. {line.node}: {line.title}") for number, line in enumerate(calls, 1)]
        form.fields["from_seq"].choices = [(0, _("The beginning")), *steps]
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(obstacle=actions.why_not_replayable(self.object), **kwargs)

    def save(self, form: ReplayForm) -> HttpResponse:
        return redirect("rehearsal", actions.replay(self.object, **form.cleaned_data, actor=self.actor).pk)


class DrillForm(forms.Form):
    target = forms.ChoiceField(label=_("Node"))
    fault = forms.ChoiceField(
        label=_("Fault"),
        choices=[("timeout", _("It times out")), ("failure", _("It fails")), ("garbage", _("It returns garbage"))],
        initial="timeout",
        widget=forms.RadioSelect,
    )
    always = forms.BooleanField(label=_("On every attempt, not only the first"), initial=True, required=False)
    environment = forms.ChoiceField(label=_("Environment"), choices=[("dev", "dev"), ("test", "test")])
    input = TextField(label=_("Input"), widget=CodeArea(6), help_text=_("YAML or JSON that leads the run to the node."))


class Drill(FormPage):
    template_name = "rehearsals/drill.html"
    queryset = AgentVersion.objects.select_related("resource")
    form_class = DrillForm
    permission = Permission.TEST_AGENT

    def get_form(self, form_class: Any = None) -> Any:
        form, manifest = super().get_form(), manifest_of(self.object.tenant_id, self.object.pk)
        form.fields["target"].choices = [
            (f"{node} {tool}".strip(), f"{node} → {tool}" if tool else node) for node, tool in actions.targets(manifest)
        ]
        example = {
            name: "" if each == "simulated" else each for name, each in plausible(manifest.input_document).items()
        }
        form.initial = {"input": dump_yaml([example]), "target": self.request.GET.get("node")}
        return form

    def save(self, form: DrillForm) -> HttpResponse:
        data = form.cleaned_data
        node, _space, tool = data["target"].partition(" ")
        given = load_yaml(data["input"].encode())
        if len(given) != 1 or not isinstance(given[0], dict):
            raise Invalid.at("input", str(_("Give fields and values, such as `message: Hello`.")))
        options = {"node": node, "tool": tool, "fault": data["fault"], "always": data["always"]}
        return redirect(
            "rehearsal", actions.drill(self.object, data["environment"], given[0], **options, actor=self.actor).pk
        )
