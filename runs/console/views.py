from typing import Any
from uuid import uuid4

from django.http import HttpResponse
from django.shortcuts import redirect

from agents import trials
from agents.models import AgentVersion, ToolTrial
from runs.console import actions, calls
from runs.console.forms import CallFilter, TrialForm, TryForm
from runs.pages.forms import refusal_of
from tenants.pages import FormPage, TemplatePage
from tenants.roles import Permission
from tools.registry.models import ToolVersion


class Console(FormPage):
    queryset = ToolVersion.objects.select_related("resource__project")
    form_class = TryForm
    template_name = "console/try.html"

    def get_form_kwargs(self) -> dict[str, Any]:
        actions.require_trier(self.object.resource, self.actor)
        spec = self.object.spec
        options = {"schema": spec.offered_input, "reads_run": bool(spec.bind or spec.rules or spec.tiers)}
        return super().get_form_kwargs() | options | {"initial": {"once": uuid4()}}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(obstacle=self.object.obstacle("dev", self.actor.member), **kwargs)

    def save(self, form: TryForm) -> HttpResponse:
        data = form.cleaned_data
        options = {name: data[name] for name in ("environment", "end_user", "metadata") if name in data}
        key = f"try {data['once']} {form.given!r} {options!r}"
        return redirect(actions.try_tool(self.object, form.given, **options, idempotency_key=key, actor=self.actor))


class Calls(TemplatePage):
    permission = Permission.VIEW_TOOL
    template_name = "console/calls.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        form = CallFilter(self.request.GET)
        if not form.is_valid():
            raise refusal_of(form)
        found, before = calls.page(self.actor, **form.cleaned_data)
        del form.fields["before"]  # a new filter starts from the newest
        return super().get_context_data(calls=found, before=before, filter={"form": form})


class NewTrial(FormPage):
    queryset = ToolVersion.objects.select_related("resource")
    form_class = TrialForm
    template_name = "console/trial_new.html"

    def get_form_kwargs(self) -> dict[str, Any]:
        versions = trials.candidates(self.object, self.actor)
        names = [each.resource.name for each in versions if self.actor.can(Permission.EDIT_AGENT, each.resource)]
        return super().get_form_kwargs() | {"candidates": names}

    def save(self, form: TrialForm) -> HttpResponse:
        return redirect(trials.start_trial(self.object, **form.cleaned_data, actor=self.actor))


class TrialPage(TemplatePage):
    queryset = ToolTrial.objects.select_related("tool_version__resource", "author")
    template_name = "console/trial.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        versions = AgentVersion.objects.visible_to(self.actor).filter(pk__in=self.object.agent_versions)
        return super().get_context_data(
            figures=calls.observed(self.object).items(),
            agents=versions.select_related("resource").prefetch_related("deployments").order_by("resource__name"),
        )
