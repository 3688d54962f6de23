from typing import Any

import django_tables2 as tables
import msgspec
from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.models import AgentVersion
from evals.evaluations import actions, judge, metrics, reading, verdicts
from evals.evaluations.filters import EvaluationFilter
from evals.evaluations.models import Evaluation, Trial
from reins.core.errors import Invalid
from reins.core.tables import MoneyColumn, NumberColumn, StatusColumn, Table, TimeColumn
from runs.engine.values import as_text
from tenants.pages import ActionPage, ListPage, TemplatePage
from tenants.roles import Permission

CASES_PER_PAGE = 50
EVALUATIONS = Evaluation.objects.select_related("agent", "version__resource", "baseline__resource", "requester")


class ShareColumn(NumberColumn):
    def render(self, value: Any) -> str:
        return metrics.written("task_success", value)


class EvaluationTable(Table):
    version = tables.Column(_("Version"), linkify=lambda record: record.get_absolute_url())
    status = StatusColumn(_("Verdict"))
    baseline = tables.Column(_("Against"))
    attempt = NumberColumn(_("Attempt"))
    total = NumberColumn(_("Cases"))
    success = ShareColumn(_("Task success"), "metrics__task_success")
    cost_usd = MoneyColumn(_("Cost"))
    requester = tables.Column(_("Started by"))
    created_at = TimeColumn(_("When"))


class EvaluationList(ListPage):
    template_name = "evaluations/list.html"
    queryset = EVALUATIONS.order_by("-id")
    table_class = EvaluationTable
    filterset_class = EvaluationFilter


class EvaluationPage(TemplatePage):
    template_name = "evaluations/evaluation.html"
    queryset = EVALUATIONS

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        evaluation, actor, only = self.object, self.actor, self.request.GET.get("only", "")
        page = Paginator(reading.trials(evaluation, actor, only), CASES_PER_PAGE).get_page(self.request.GET.get("page"))
        found = msgspec.convert(evaluation.findings, list[metrics.Finding])
        offered = [name for name in reading.FILTERS if evaluation.baseline_id or name in ("", "failed")]
        return super().get_context_data(
            progress=reading.progress(evaluation),
            outdated=verdicts.why_outdated(evaluation),
            others=evaluation.agent.evaluations.filter(
                manifest_hash=evaluation.manifest_hash, attempt__lt=evaluation.attempt
            ).order_by("-id")[:10],
            gated=[each for each in found if each.checks],
            layers=[
                (label, [each for each in found if each.layer == layer and each.estimate and not each.checks])
                for layer, label in metrics.LAYERS.items()
            ],
            agreement=evaluation.judge_id and judge.agreement(evaluation),
            may_cancel=evaluation.is_running and actions.may_cancel(evaluation, actor),
            filters=[
                (name, reading.FILTERS[name], reading.trials(evaluation, actor, name).count()) for name in offered
            ],
            only=only,
            page=page,
            pairs=reading.pairs(evaluation, list(page), actor),
        )


class Start(ActionPage):
    queryset = AgentVersion.objects.select_related("resource")

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        return redirect(actions.evaluate(self.object, actor=self.actor))


class Cancel(ActionPage):
    queryset = EVALUATIONS

    def perform(self) -> str:
        actions.cancel_evaluation(self.object, actor=self.actor)
        return str(_("The evaluation was cancelled."))


class SpotCheckForm(forms.Form):
    trial = forms.UUIDField()
    verdict = forms.ChoiceField(choices=[("pass", "pass"), ("fail", "fail")])


class SpotChecks(TemplatePage):
    """The judge's verdict is left out, so that it does not sway the person's."""

    template_name = "evaluations/spot_check.html"
    queryset = EVALUATIONS

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        self.actor.require(Permission.REVIEW_RUNS)
        left = reading.to_spot_check(self.object, self.actor)
        asked = ""
        if (trial := left.first()) and trial.run:
            reading.veiled(self.object, [trial], self.actor)
            asked = as_text(trial.run.events.get(seq=1).data.get("input", {}))
        return super().get_context_data(
            trial=trial, asked=asked, left=left.count(), agreement=judge.agreement(self.object)
        )

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not (form := SpotCheckForm(request.POST)).is_valid():
            raise Invalid.at("verdict", str(_("Choose whether the answer meets the criterion.")))
        trial = self.find(Trial.objects.filter(evaluation=self.object), form.cleaned_data["trial"])
        actions.spot_check(trial, form.cleaned_data["verdict"] == "pass", actor=self.actor)
        return redirect("evaluation-spot-checks", self.object.pk)
