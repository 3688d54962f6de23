from typing import Any

from django import forms
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from agents.budget import Budget
from agents.spec import AgentSpec
from reins.core.forms import TextField
from reins.core.ui.marks import badge
from tenants.actors import Actor
from tenants.models import Environment, Project
from tenants.resources.forms import VersionForm
from tenants.resources.tables import newest
from tenants.roles import Permission
from tools.guardrails.models import GuardrailVersion
from tools.knowledge.models import KnowledgeVersion
from tools.llm.models import ModelVersion
from tools.registry.models import ToolVersion


def _tool_label(reference: str, tool: ToolVersion) -> str:
    return format_html(
        '<span>{} {} <small class="d-block text-secondary">{}</small></span>',
        reference,
        badge(tool.spec.effect) if reference == str(tool) else badge("older", _("Older version")),
        Truncator(tool.spec.description).chars(120),
    )


class AgentForm(VersionForm):
    name = forms.CharField(label=_("Name"), max_length=64, help_text=_("Letters, digits, hyphens and underscores."))
    project = forms.ChoiceField(label=_("Project"), required=False)
    description = forms.CharField(
        label=_("Description"), max_length=500, required=False, help_text=_("Shown to everyone who may use it.")
    )
    model = forms.ChoiceField(label=_("Model"))
    prompt = TextField(label=_("Prompt"), required=False, strip=False, widget=forms.Textarea({"rows": 8}))
    tools = forms.MultipleChoiceField(label=_("Tools"), required=False, widget=forms.CheckboxSelectMultiple)
    knowledge = forms.MultipleChoiceField(label=_("Knowledge"), required=False, widget=forms.CheckboxSelectMultiple)
    guardrails = forms.MultipleChoiceField(label=_("Guardrails"), required=False, widget=forms.CheckboxSelectMultiple)
    remembers = forms.BooleanField(
        label=_("Remember each person from one conversation to the next"),
        required=False,
        help_text=_("It keeps what they say about themselves. They can read, correct and delete it."),
    )
    max_turns = forms.IntegerField(label=_("Most model turns in a run"), initial=AgentSpec("").max_turns, min_value=1)
    run_usd = forms.DecimalField(label=_("Budget for a run, in USD"), min_value=0, max_value=100_000)

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        current = self.current
        defaults = {"run_usd": Budget().run_usd, "remembers": current.get("memory") is not None}
        self.initial = {**defaults, **current, **current.get("budget", {}), **self.initial}

        # What is pinned stays on offer, so that saving never moves a pin unasked.
        models = [str(model) for model in newest(ModelVersion.objects.visible_to(actor))]
        self._offer("model", {name: name for name in [current.get("model"), *models] if name})
        pinned = {reference.partition("@")[0]: reference for reference in current.get("tools", ())}
        tools = {reference: reference for reference in pinned.values()}
        for tool in newest(ToolVersion.objects.visible_to(actor)):
            reference = pinned.get(tool.resource.name, str(tool))
            tools[reference] = _tool_label(reference, tool)
        self._offer("tools", tools)
        for field, kind in (("knowledge", KnowledgeVersion), ("guardrails", GuardrailVersion)):
            references = [*self.initial.setdefault(field, []), *map(str, newest(kind.objects.visible_to(actor)))]
            self._offer(field, {reference: reference for reference in sorted(references)})

        places = Project.objects.order_by("name")
        if not actor.can(Permission.EDIT_AGENT):
            places = places.filter(pk__in=actor.granted(Permission.EDIT_AGENT))
        names = [current.get("project", ""), *places.values_list("name", flat=True)]
        self._offer("project", {"": _("None"), **{name: name for name in names if name}})

    def _offer(self, name: str, choices: dict[str, Any]) -> None:
        field: Any = self.fields[name]
        field.choices = list(choices.items())

    def _one_version_each(self, field: str) -> list[str]:
        references: list[str] = self.cleaned_data[field]
        if len({each.partition("@")[0] for each in references}) < len(references):
            raise forms.ValidationError(_("Choose one version of each."))
        return references

    def clean_knowledge(self) -> list[str]:
        return self._one_version_each("knowledge")

    def clean_guardrails(self) -> list[str]:
        return self._one_version_each("guardrails")

    def document(self) -> dict[str, Any]:
        given = self.cleaned_data
        shown = ("name", "project", "description", "model", "prompt", "tools", "knowledge", "guardrails", "max_turns")
        budget = self.current.get("budget", {}) | {"run_usd": str(given["run_usd"])}
        memory = (self.current.get("memory") or {}) if given["remembers"] else None
        return self.current | {name: given[name] for name in shown} | {"budget": budget, "memory": memory}


class DeployForm(forms.Form):
    environment = forms.ChoiceField(choices=Environment.choices)
