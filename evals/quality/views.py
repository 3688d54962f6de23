from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.models import INSPECT, Agent
from evals.quality import actions, forms
from evals.quality.checks import delete_checks, nodes_of, save_checks
from evals.quality.filters import AssessmentFilter, ReportFilter
from evals.quality.models import ASSESSMENTS, WAITING, Assessment, Checks
from evals.quality.report import GROUPS, MOST_GROUPS, report
from evals.quality.tables import AssessmentTable
from reins.core.documents import dump_yaml
from reins.core.errors import Invalid, Problem
from runs.engine.values import as_text
from runs.models import Conversation, Event, Run
from runs.pages.trace import traces
from tenants.pages import ActionPage, FormPage, ListPage, TemplatePage
from tenants.resources.forms import YamlForm
from tenants.roles import Permission

MOST_TURNS = 10
MOST_STEPS = 100
HEADINGS = {
    "agent": gettext_lazy("Agent"),
    "version": gettext_lazy("Version"),
    "intent": gettext_lazy("Intent"),
    "node": gettext_lazy("Node"),
}


class Report(TemplatePage):
    template_name = "quality/report.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        asked = {"days": "30"} | self.request.GET.dict()
        filters = ReportFilter(asked, Assessment.objects.visible_to(self.actor))  # type: ignore[no-untyped-call]
        by = self.request.GET.get("by", "")
        by = by if by in GROUPS else "agent"
        lines = report(filters.qs, by)
        chosen = {name: value or "" for name, value in filters.form.cleaned_data.items()}
        return super().get_context_data(
            filter=filters,
            by=by,
            heading=HEADINGS[by],
            groupings=HEADINGS,
            lines=[(each, f"{reverse('assessments')}?{urlencode(chosen | each.filter)}") for each in lines],
            is_cut=len(lines) == MOST_GROUPS,
        )


class Assessed(ListPage):
    template_name = "quality/list.html"
    queryset = ASSESSMENTS.order_by("-id")
    table_class = AssessmentTable
    filterset_class = AssessmentFilter


class Queue(ListPage):
    template_name = "quality/queue.html"
    queryset = ASSESSMENTS.filter(WAITING).order_by("-id")
    table_class = AssessmentTable
    filterset_class = ReportFilter


def _exchange(run: Run) -> list[dict[str, Any]]:
    """From the readable record, so it is masked for whoever started it too."""
    earlier = run.conversation.runs.filter(parent=None, created_at__lt=run.created_at).order_by("-created_at")
    runs = [run] if run.parent_id else [*list(earlier[:MOST_TURNS])[::-1], run]
    said = Event.objects.filter(run__in=runs, type__in=("run.started", "run.succeeded"))
    texts = {(each.run_id, each.type): as_text(each.data.get("input", each.data.get("output"))) for each in said}
    return [
        {"run": each, "asked": texts.get((each.pk, "run.started")), "answer": texts.get((each.pk, "run.succeeded"))}
        for each in runs
    ]


class Review(FormPage):
    template_name = "quality/review.html"
    queryset = Run.objects.select_related("agent", "version__resource", "conversation")
    form_class = forms.ReviewForm

    def get_initial(self) -> dict[str, Any]:
        self.actor.require(Permission.VIEW_RUNS, self.object.agent)
        self.assessment = ASSESSMENTS.filter(pk=self.object.pk).first()
        return {"note": self.assessment and self.assessment.note}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        run = self.object
        rows = traces(Event.objects.filter(run=run))[run.pk].rows if run.seq else []
        waiting = Assessment.objects.visible_to(self.actor).filter(WAITING).exclude(pk=run.pk).order_by("-id")
        context = super().get_context_data(run=run, exchange=_exchange(run), following=waiting.first(), **kwargs)
        steps = [row for row in rows if row.kind in ("model", "tool", "refusal")]
        return context | {"assessment": self.assessment, "steps": steps[:MOST_STEPS]}

    def save(self, form: forms.ReviewForm) -> HttpResponse:
        reviewed = actions.review(self.object, **form.cleaned_data, actor=self.actor)
        messages.success(self.request, _("Marked as good.") if reviewed.good else _("Marked as bad."))
        return redirect(reviewed)


class MakeCase(ActionPage):
    queryset = ASSESSMENTS

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        captured = actions.make_case(self.object, actor=self.actor)
        message = _("This run is case %(number)d of %(dataset)s.") % {
            "number": captured.number,
            "dataset": captured.version,
        }
        advice = _("Edit it to say what should have happened.") if self.object.is_faulted else ""
        messages.success(request, f"{message} {advice}".strip())
        return redirect(captured.version.resource)


def _cleaned(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        raise Invalid(*(Problem(field, str(errors[0])) for field, errors in form.errors.items()))
    return form.cleaned_data


class GiveFeedback(ActionPage):
    queryset = Run.objects.all()

    def perform(self) -> str:
        given = actions.give_feedback(self.object, **_cleaned(forms.FeedbackForm(self.request.POST)), actor=self.actor)
        return _("Your feedback is withdrawn.") if given.helpful is None else _("Thank you for your feedback.")


class GiveScore(ActionPage):
    queryset = Conversation.objects.all()

    def perform(self) -> str:
        actions.score_conversation(self.object, **_cleaned(forms.ScoreForm(self.request.POST)), actor=self.actor)
        return _("Thank you for your score.")


class ChecksList(TemplatePage):
    template_name = "quality/checks_list.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        checks = {each.agent_id: each for each in Checks.objects.visible_to(self.actor)}
        agents = Agent.objects.visible_to(self.actor).filter(self.actor.may(*INSPECT)).order_by("name")
        return super().get_context_data(agents=[(each, checks.get(each.pk)) for each in agents])


class EditChecks(FormPage):
    template_name = "quality/checks.html"
    queryset = Agent.objects.all()
    permission = Permission.VIEW_AGENT
    form_class = YamlForm

    def get_form_kwargs(self) -> dict[str, Any]:
        agent = self.object
        self.checks = checks = Checks.objects.filter(agent=agent).first()
        example = {"agent": agent.name, "sample": 0.1, "rules": [{"name": "no-promises", "forbids": "I guarantee"}]}
        document = {"kind": Checks.kind, "name": checks.name if checks else agent.name}
        text = dump_yaml([document | (checks.document if checks else example)])
        return super().get_form_kwargs() | {"current": {}, "initial": {"text": text, "based_on": 0}}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(nodes=sorted(nodes_of(self.object)), **kwargs)
        return context | {"checks": self.checks}

    def save(self, form: YamlForm) -> HttpResponse:
        document = form.document()
        for field, value in (("kind", Checks.kind), ("agent", self.object.name)):
            if document.setdefault(field, value) != value:
                raise Invalid.at(field, _("On this page, this must be `%(value)s`.") % {"value": value})
        saved = save_checks(document, actor=self.actor)
        messages.success(self.request, _("Saved. The checks apply to runs that end from now on."))
        return redirect(saved.resource)


class DeleteChecks(ActionPage):
    queryset = Checks.objects.all()

    def perform(self) -> str:
        delete_checks(self.object, actor=self.actor)
        return _("The checks are deleted. What they flagged stays flagged.")
