from typing import Any

import django_tables2 as tables
from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from reins.core.forms import TextField
from tenants.pages import ListPage
from tenants.resources.tables import NewestTable, newest
from tenants.resources.views import ResourcePage, YamlPage
from tools.guardrails import words
from tools.guardrails.actions import LONGEST_TRIAL, try_out
from tools.guardrails.models import Guardrail, GuardrailVersion
from tools.guardrails.spec import AnyCheck


class GuardrailTable(NewestTable):
    checks = tables.Column(_("Checks"), empty_values=(), orderable=False)

    class Meta:
        sequence = ("name", "checks", "...")

    def render_checks(self, record: GuardrailVersion) -> str:
        return ", ".join(dict.fromkeys(str(words.CHECKS[check.type]) for check in record.spec.checks))


class GuardrailList(ListPage):
    queryset = GuardrailVersion.objects.all()
    permission = Guardrail.view_permission
    table_class = GuardrailTable
    template_name = "guardrails/list.html"

    def get_queryset(self) -> QuerySet[Any]:
        return newest(super().get_queryset())


class TrialForm(forms.Form):
    text = TextField(label=_("Text"), max_length=LONGEST_TRIAL, strip=False, widget=forms.Textarea({"rows": 3}))
    stage = forms.ChoiceField(label=_("Check it as"), choices=list(words.STAGES.items()))
    prompt = TextField(
        label=_("The prompt that must not leak"),
        max_length=LONGEST_TRIAL,
        required=False,
        widget=forms.Textarea({"rows": 2}),
    )


def _line(check: AnyCheck) -> dict[str, Any]:
    details = [*getattr(check, "phrases", ()), *getattr(check, "kinds", ())]
    return {
        "name": words.CHECKS[check.type],
        "detail": ", ".join(details) or getattr(check, "pattern", "") or getattr(check, "model", ""),
        "stages": [words.STAGES[stage] for stage in check.at],
        "action": words.ACTIONS[check.action],
        "tone": words.TONES[check.action],
    }


class GuardrailPage(ResourcePage):
    queryset = Guardrail.objects.all()
    template_name = "guardrails/guardrail.html"

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        """A trial changes nothing, but its text belongs in no address or log."""
        return self.get(request, **kwargs)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context, form = super().get_context_data(**kwargs), TrialForm(self.request.POST or None)
        checks = context["spec"].checks
        context |= {"form": form, "checks": [_line(check) for check in checks]}
        if all(check.type != "prompt_leak" for check in checks):
            del form.fields["prompt"]
        if form.is_valid():
            verdict, judges = try_out(context["version"], **form.cleaned_data)
            context["trial"] = {
                "outcome": words.OUTCOMES[verdict.outcome],
                "tone": words.TONES[verdict.outcome],
                "masked": verdict.value if verdict.outcome == "mask" else None,
                "findings": [(each.number, words.CHECKS[each.check], each.signs) for each in verdict.findings],
                "judges": judges,
            }
        return context


class GuardrailYaml(YamlPage):
    model = Guardrail
    queryset = Guardrail.objects.all()
    template_name = "guardrails/yaml.html"
    example = (
        "kind: Guardrail\nname: standard\nchecks:\n  - type: injection\n  - type: secret_leak\n  - type: prompt_leak\n"
    )
