from django import forms
from django.utils.translation import gettext_lazy as _

from tools.registry.models import Switch, Tool
from tools.registry.tool_form import Names


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=500, required=False)


class SwitchForm(forms.Form):
    kind = forms.ChoiceField(label=_("What"), choices=Switch.Kind.choices)
    name = forms.CharField(
        label=_("Name"),
        max_length=80,
        required=False,
        widget=forms.TextInput({"list": "names", "autocomplete": "off"}),
        help_text=_("A version is named as in `support@2`. The tenant needs no name."),
    )
    reason = forms.CharField(label=_("Reason"), max_length=500, help_text=_("Whoever is stopped is told this."))


class VisibilityForm(forms.Form):
    visibility = forms.ChoiceField(
        label=_("Who may call it"), choices=Tool.Visibility.choices, widget=forms.RadioSelect
    )
    agents = Names(label=_("Named agents"), required=False, help_text=_("For a private tool, with commas between."))


class SubscriptionForm(forms.Form):
    version_id = forms.UUIDField()
    name = forms.CharField(max_length=64, required=False)
    secret = forms.CharField(max_length=64, required=False)
    client_id = forms.CharField(max_length=500, required=False)
