from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from agents.trials import DEFAULT_HOURS, MOST_HOURS
from runs.console.actions import ENVIRONMENTS
from runs.console.calls import Status
from runs.pages.forms import JsonField, SchemaForm
from tenants.models import Environment

TRIED_IN = [(each.value, each.label) for each in ENVIRONMENTS]


class TryForm(SchemaForm):
    root = "arguments"
    environment = forms.ChoiceField(label=_("Environment"), choices=TRIED_IN)
    end_user = forms.CharField(label=_("End user"), max_length=200, required=False)
    metadata = JsonField(label=_("Metadata"), required=False, help_text=_("Bindings and rules may read these two."))
    once = forms.UUIDField(widget=forms.HiddenInput)  # a double submit carries the same one

    def __init__(self, *args: Any, reads_run: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.order_fields([name for name in self.fields if name.startswith(self.root)])
        if not reads_run:
            del self.fields["end_user"], self.fields["metadata"]

    def clean_metadata(self) -> Any:
        if not isinstance(self.cleaned_data["metadata"], dict | None):
            raise forms.ValidationError(_("This must be a JSON object."))
        return self.cleaned_data["metadata"]


class TrialForm(forms.Form):
    agents = forms.MultipleChoiceField(label=_("Agents"), widget=forms.CheckboxSelectMultiple)
    hours = forms.IntegerField(
        label=_("Observe for, in hours"), min_value=1, max_value=MOST_HOURS, initial=DEFAULT_HOURS
    )
    environment = forms.ChoiceField(
        label=_("Deploy the new versions to"), choices=[("", _("Nowhere yet")), *TRIED_IN], required=False
    )

    def __init__(self, *args: Any, candidates: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["agents"].choices = [(name, name) for name in candidates]  # type: ignore[attr-defined]


class CallFilter(forms.Form):
    """For the page and the API."""

    tool = forms.CharField(label=_("Tool or version"), max_length=80, required=False)
    agent = forms.CharField(label=_("Agent"), max_length=64, required=False)
    user = forms.CharField(label=_("User's email"), max_length=254, required=False)
    status = forms.ChoiceField(label=_("Status"), choices=[("", _("Any")), *Status.choices], required=False)
    environment = forms.ChoiceField(
        label=_("Environment"), choices=[("", _("Any")), *Environment.choices], required=False
    )
    run = forms.UUIDField(widget=forms.HiddenInput, required=False)
    before = forms.UUIDField(required=False)
