from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from runs.models import Run
from runs.retention import actions
from runs.retention.models import Erasure, Hold, Retention
from tenants.models import Member
from tenants.pages import ActionPage, FormPage
from tenants.roles import Permission


class ReasonForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=500, help_text=_("It goes into the audit log."))


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label=_("Days to keep originals after a run ends"), required=False, help_text=_("Leave empty to keep them.")
    )


class PersonForm(ReasonForm):
    end_user = forms.CharField(
        label=_("End user"), max_length=200, required=False, help_text=_("Exactly as your integration names them.")
    )
    member = forms.ModelChoiceField(
        Member.objects.order_by("name"), label=_("Or a member"), required=False, empty_label="—"
    )
    field_order = ["end_user", "member"]


class HoldForm(PersonForm):
    run = forms.ModelChoiceField(Run.objects.all(), label=_("Or a run's id"), required=False, widget=forms.TextInput)
    field_order = ["end_user", "member", "run"]


class Reveal(FormPage):
    queryset = Run.objects.select_related("agent")
    permission = Permission.REVEAL
    form_class = ReasonForm
    template_name = "retention/reveal.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(event=get_object_or_404(self.object.events, seq=self.kwargs["seq"]), **kwargs)

    def save(self, form: ReasonForm) -> HttpResponse:
        original = actions.reveal(self.object, self.kwargs["seq"], **form.cleaned_data, actor=self.actor)
        return self.render_to_response(self.get_context_data(original=original))


class Data(FormPage):
    permission = Permission.VIEW_AUDIT
    form_class = RetentionForm
    template_name = "retention/data.html"

    def get_initial(self) -> dict[str, Any]:
        return {"days": Retention.objects.values_list("days", flat=True).first()}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        holds = Hold.objects.visible_to(self.actor).filter(released_at=None).order_by("-id")
        return super().get_context_data(holds=holds, waiting=Erasure.objects.count(), **kwargs)

    def save(self, form: RetentionForm) -> HttpResponse:
        actions.set_retention(**form.cleaned_data, actor=self.actor)
        messages.success(self.request, _("Retention is saved."))
        return redirect("data")


class PlaceHold(FormPage):
    permission = Permission.MANAGE_DATA
    form_class = HoldForm
    template_name = "retention/hold.html"

    def save(self, form: HoldForm) -> HttpResponse:
        actions.place_hold(**form.cleaned_data, actor=self.actor)
        messages.success(self.request, _("The hold is in place."))
        return redirect("data")


class ReleaseHold(ActionPage):
    queryset = Hold.objects.all()

    def perform(self) -> str:
        actions.release_hold(self.object, actor=self.actor)
        return str(_("The hold is released."))


class Erase(FormPage):
    permission = Permission.MANAGE_DATA
    form_class = PersonForm
    template_name = "retention/erase.html"

    def save(self, form: PersonForm) -> HttpResponse:
        erased = actions.erase_person(**form.cleaned_data, actor=self.actor)
        done = erased.runs - erased.waiting
        messages.success(self.request, ngettext("%d run is erased.", "%d runs are erased.", done) % done)
        return redirect("data")
