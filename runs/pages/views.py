from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.manifest import manifest_of
from reins.core.errors import Conflict
from runs import actions, inbox
from runs.approvals.cards import APPROVALS, cards
from runs.filters import RunFilter
from runs.models import Approval, Run, Status
from runs.pages.forms import ResumeForm, refusal_of
from runs.pages.tables import RUNS, RunTable
from runs.pages.trace import Trace
from runs.recovery.holds import holds
from runs.recovery.progress import progress_of
from tenants.pages import ActionPage, ListPage, TemplatePage

ROWS_PER_PAGE = 400
LAYERS = {
    "model": gettext_lazy("The model failed"),
    "tool": gettext_lazy("A tool failed"),
    "knowledge": gettext_lazy("A knowledge search failed"),
    "policy": gettext_lazy("A policy stopped it"),
    "agent": gettext_lazy("The agent's definition is at fault"),
    "budget": gettext_lazy("The budget stopped it"),
    "platform": gettext_lazy("Reins itself failed"),
}


class RunList(ListPage):
    template_name = "runs/list.html"
    queryset = RUNS
    table_class = RunTable
    filterset_class = RunFilter

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        fields = context["filter"].form.fields
        fields["conversation_id"].widget = forms.HiddenInput()
        for name in ("status", "environment"):
            fields[name].widget.choices = [("", _("Any")), *list(fields[name].choices)[1:]]
        return context


class RunPage(TemplatePage):
    template_name = "runs/run.html"
    queryset = RUNS.select_related("agent", "key", "parent__agent")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        run, now = self.object, timezone.now()
        manifest = manifest_of(run.tenant_id, run.version_id)
        flow = manifest.spec.flow
        trace = Trace(run.events.filter(seq__lte=run.seq).order_by("seq"), manifest.nodes if flow else None)
        rows = trace.timeline(now)
        page = Paginator(rows, ROWS_PER_PAGE).get_page(self.request.GET.get("page"))
        numbers = {id(row): index // ROWS_PER_PAGE + 1 for index, row in enumerate(rows)}
        addresses = {row: "" if number == page.number else f"?page={number}" for row, number in numbers.items()}
        stranded = run.can_continue if run.dead_letter else run.error and run.status == Status.WAITING_USER
        budget = manifest.spec.budget
        family = [run.pk, *run.descendants.values_list("pk", flat=True)] if manifest.agents else [run.pk]
        pending = APPROVALS.visible_to(self.actor).filter(run__in=family, status=Approval.Status.PENDING).order_by("id")
        return super().get_context_data(
            run=run,
            manifest=manifest,
            pinned=[*manifest.models, *sorted(manifest.tools)],
            page=page,
            marks=flow and trace.outline.marks(addresses),
            taken=trace.outline.taken,
            progress=progress_of(run) if flow else None,
            cards=cards(list(pending), self.actor),
            holds=holds([run] if stranded else []),
            budget={"budget_usd": budget.run_usd, "budget_tokens": budget.run_tokens} | trace.budget,
            layer=LAYERS.get(run.error_class),
            queue_wait=run.claimed_at and run.claimed_at - run.created_at,
            took=(run.finished_at or now) - run.created_at,
            may_steer=not run.has_ended and actions.may_steer(run, self.actor),
            is_own=run.is_own(self.actor),
        )


class Cancel(ActionPage):
    queryset = Run.objects.all()

    def perform(self) -> str:
        actions.cancel_run(self.object, actor=self.actor)
        return _("The run is stopped. No further call will start.")


class Pause(ActionPage):
    queryset = Run.objects.all()

    def perform(self) -> str:
        actions.pause_run(self.object, actor=self.actor)
        return _("The run is paused. Calls under way will finish.")


class Resume(ActionPage):
    queryset = Run.objects.all()

    def perform(self) -> str:
        form = ResumeForm(self.request.POST)
        if not form.is_valid():
            raise refusal_of(form)
        choice: Any = form.cleaned_data.pop("choice") or "retry"
        seen = form.cleaned_data.pop("seen")
        # The choice falls on whichever write is held now, which must be the one that the person saw.
        inbox.lock(self.object)
        if seen not in (None, self.object.seq):
            raise Conflict(_("The run has moved on meanwhile. Look at it again before you decide."))
        actions.resume_run(self.object, choice, **form.cleaned_data, actor=self.actor)
        return _("The run is stopped.") if choice == "terminate" else _("The run continues.")
