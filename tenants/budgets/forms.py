from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from reins.core.db.fields import MONEY
from reins.core.errors import Invalid
from reins.core.specs import plain
from tenants.budgets.models import Budget, Price
from tenants.budgets.spec import Policy

ACTIONS = {
    "": _("Carry on until the limit"),
    "throttle": _("Slow down"),
    "shorten": _("Shorten the context"),
    "cheaper_model": _("Use each agent's cheaper model"),
    "hand_over": _("Hand over to a person"),
    "reply": _("Give a fixed reply"),
}


class BudgetForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=64)
    scope = forms.ChoiceField(label=_("It limits"), choices=Budget.Scope)
    target = forms.CharField(
        label=_("Named"), required=False, max_length=100, help_text=_("Leave empty to limit each one separately.")
    )
    limit_usd = forms.DecimalField(label=_("Dollars"), required=False, min_value=0, max_value=10**9, **MONEY)
    limit_tokens = forms.IntegerField(label=_("Tokens"), required=False, min_value=0)
    period = forms.ChoiceField(label=_("Period"), choices=Budget.Period, initial=Budget.Period.MONTH)
    percent = forms.IntegerField(label=_("Near the limit from (%)"), min_value=1, max_value=100)
    then = forms.ChoiceField(label=_("From then on"), choices=ACTIONS, required=False)
    alert = forms.BooleanField(label=_("Alert the owners, once in each period"), required=False, initial=True)
    delay_s = forms.FloatField(label=_("Seconds before each model call"), min_value=0.001, max_value=3600)
    context_tokens = forms.IntegerField(label=_("Tokens of context to keep"), min_value=1, max_value=1_000_000)
    group = forms.CharField(label=_("The group that answers"), required=False, max_length=100)
    reply = forms.CharField(label=_("The reply"), required=False, max_length=2000, widget=forms.Textarea({"rows": 2}))

    def document(self) -> dict[str, Any]:
        given = {name: None if value == "" else value for name, value in self.cleaned_data.items()}
        near = {name: value for name in Policy.__struct_fields__ if (value := given.pop(name))}
        if target := given.pop("target"):
            if given["scope"] == Budget.Scope.TENANT:
                raise Invalid.at("target", str(_("Leave this empty for the whole tenant.")))
            given[str(given["scope"])] = target
        return dict(plain(given), near=near)


class PriceForm(forms.Form):
    kind = forms.ChoiceField(label=_("For each"), choices=Price.KINDS)
    tool = forms.CharField(label=_("Tool"), required=False, max_length=64, help_text=_("Only for a tool call."))
    usd = forms.DecimalField(
        label=_("Dollars"), min_value=0, help_text=_("Storage is priced by the gigabyte and day."), **MONEY
    )
