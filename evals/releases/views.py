from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents import write_grants
from agents.models import AgentVersion
from evals.releases import actions, drift, moves, powers, reports
from evals.releases.models import UNDER_WAY, DriftCheck, Kind, Release, Status
from evals.releases.tables import ReleaseFilter, ReleaseTable
from reins.core.documents import dump_yaml
from tenants.audit.models import Entry
from tenants.pages import ActionPage, FormPage, ListPage, TemplatePage
from tenants.resources.views import whole_document
from tenants.roles import Permission

STEPS = {
    "release.requested": gettext_lazy("Requested"),
    "release.override_requested": gettext_lazy("Override requested"),
    "release.installed": gettext_lazy("Installed"),
    "release.approved": gettext_lazy("Approved"),
    "release.overridden": gettext_lazy("Override approved"),
    "release.stage_started": gettext_lazy("Began stage"),
    "release.needs_operator": gettext_lazy("Asked for a decision"),
    "release.extended": gettext_lazy("Extended stage"),
    "release.went_live": gettext_lazy("Went live"),
    "release.watch_ended": gettext_lazy("Watch ended"),
    "release.rolled_back": gettext_lazy("Rolled back"),
    "release.rejected": gettext_lazy("Rejected"),
    "release.withdrawn": gettext_lazy("Withdrawn"),
}


class ReleaseList(ListPage):
    queryset = Release.objects.whole().order_by("-id")
    table_class = ReleaseTable
    filterset_class = ReleaseFilter
    template_name = "releases/list.html"


class ReleasePage(TemplatePage):
    queryset = Release.objects.whole()
    template_name = "releases/release.html"

    def source(self, version: AgentVersion) -> str:
        return dump_yaml([whole_document(version, version.document_for(self.actor))])

    def hidden_changes(self, version: AgentVersion, previous: AgentVersion | None) -> list[str]:
        """The fields that differ, but that the reader may not see."""
        before = previous.document if previous else {}
        shown = version.document_for(self.actor) | (previous.document_for(self.actor) if previous else {})
        hidden = (version.document | before).keys() - shown.keys()
        return sorted(name for name in hidden if version.document.get(name) != before.get(name))

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        release: Release = self.object
        version, previous, pending = release.version, release.previous, release.status == Status.PENDING
        entries = Entry.objects.filter(subject_type="releases.release", subject_id=release.pk, action__in=STEPS)
        stages = reports.stages(release)
        for stage in stages:
            stage["expected"] = stage["expected_hours"] and stage["expected_hours"] * 3600
        return super().get_context_data(
            release=release,
            is_pending=pending,
            is_under_way=release.status in UNDER_WAY,
            is_own=any(map(self.actor.is_behind, (release.requester, version.author))),
            may_withdraw=actions.may_withdraw(release, self.actor),
            may_roll_back=not moves.why_no_rollback(release),
            obstacles=actions.in_the_way(release) if pending else [],
            grants=write_grants.lacking(version) if pending else [],
            gained=list(powers.gained(version, previous, release.environment, self.actor)),
            loosened=list(powers.loosened(version, previous)),
            datasets=reports.dataset_changes(release) if self.actor.can(Permission.VIEW_DATASETS) else {},
            stages=stages,
            metrics=reports.metrics(release),
            hidden=self.hidden_changes(version, previous),
            source=self.source(version),
            earlier=previous and self.source(previous),
            steps=[(STEPS[entry.action], entry) for entry in entries.order_by("created_at")],
            rollback=Release.objects.filter(undoes=release).first(),
        )


class Decision(ActionPage):
    queryset = Release.objects.whole()

    @property
    def reason(self) -> str:
        return self.request.POST.get("reason", "")[:500]


class Approve(Decision):
    def perform(self) -> str:
        actions.approve(self.object, actor=self.actor)
        return _("The override is live.") if self.object.kind == Kind.EMERGENCY else _("The release is approved.")


class Reject(Decision):
    def perform(self) -> str:
        actions.reject(self.object, self.reason, actor=self.actor)
        return _("The release is rejected.")


class Withdraw(Decision):
    def perform(self) -> str:
        actions.withdraw(self.object, self.reason, actor=self.actor)
        return _("The release is withdrawn.")


class Advance(Decision):
    def perform(self) -> str:
        actions.advance(self.object, self.reason, actor=self.actor)
        return _("The release has moved on.")


class Extend(Decision):
    def perform(self) -> str:
        actions.extend(self.object, actor=self.actor)
        return _("The stage has more time.")


class RollBack(Decision):
    def perform(self) -> str:
        order = actions.roll_back(
            self.object, self.reason, stop_runs="stop_runs" in self.request.POST, actor=self.actor
        )
        return _("%(version)s is live again.") % {"version": order.version}


class Retire(ActionPage):
    queryset = AgentVersion.objects.select_related("resource")

    def perform(self) -> str:
        return _("%(version)s is retired.") % {"version": actions.retire(self.object, actor=self.actor)}


class OverrideForm(forms.Form):
    environment = forms.ChoiceField(
        label=gettext_lazy("Environment"), choices=[("prod", "prod"), ("staging", "staging")]
    )
    reason = forms.CharField(label=gettext_lazy("Reason"), max_length=500, widget=forms.Textarea({"rows": 3}))


class Override(FormPage):
    queryset = AgentVersion.objects.select_related("resource")
    permission = Permission.OVERRIDE_RELEASES
    form_class = OverrideForm
    template_name = "releases/override.html"

    def save(self, form: OverrideForm) -> HttpResponse:
        release = actions.request_override(self.object, **form.cleaned_data, actor=self.actor)
        messages.warning(self.request, _("A second person must now approve the override."))
        return redirect(release)


class DriftPage(TemplatePage):
    template_name = "releases/drift.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        checks = DriftCheck.objects.visible_to(self.actor).order_by(
            "deployment__agent__name", "deployment__environment"
        )
        whole = checks.select_related("deployment__agent", "deployment__version__resource")
        return super().get_context_data(checks=sorted(whole, key=lambda check: not check.findings))


class DriftAction(ActionPage):
    queryset = DriftCheck.objects.select_related("deployment__agent")

    def perform(self) -> str:
        asked = self.request.POST
        if "on_drift" in asked:
            drift.set_response(self.object, asked["on_drift"], actor=self.actor)
        elif "accept" in asked:
            drift.accept_models(self.object, actor=self.actor)
        else:
            drift.check_drift(self.object, actor=self.actor)
        return _("Checked: it has drifted.") if self.object.findings else _("Checked: it matches its release.")
