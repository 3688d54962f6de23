"""The forms of the run pages. Where one is made from a schema, the action checks against the schema itself."""

from typing import Any, get_args

from django import forms
from django.forms.utils import pretty_name
from django.utils.translation import gettext as _

from reins.core.documents import load_json
from reins.core.errors import Invalid, Problem, Refusal
from reins.core.forms import TextField
from runs.engine.events import Recovery


class JsonField(forms.CharField):
    widget = forms.Textarea({"rows": 3, "class": "code", "placeholder": "JSON"})

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return load_json(text) if text else None
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


def _choice(values: list[Any], labels: list[str], **options: Any) -> forms.Field:
    """Posted by position, so that each value keeps its JSON type."""
    options["initial"] = values.index(options["initial"]) if options["initial"] in values else None
    choices = [("", "—"), *enumerate(labels)]
    return forms.TypedChoiceField(choices=choices, coerce=lambda at: values[int(at)], empty_value=None, **options)


def _field(name: str, schema: dict[str, Any], *, required: bool) -> forms.Field:
    options: dict[str, Any] = {
        "label": schema.get("title") or pretty_name(name),
        "help_text": schema.get("description", ""),
        "required": required and "default" not in schema,
        "initial": None if schema.get("secret") else schema.get("default"),
    }
    match schema:
        case {"enum": values}:
            return _choice(values, [str(value) for value in values], **options)
        case {"type": "boolean"}:
            return _choice([True, False], [_("Yes"), _("No")], **options)
        case {"type": "integer"}:
            return forms.IntegerField(**options)
        case {"type": "number"}:
            return forms.FloatField(**options)
        case {"type": "string"}:
            return TextField(
                widget=forms.PasswordInput if schema.get("secret") else forms.Textarea({"rows": 1}), **options
            )
    return JsonField(label=options["label"], help_text=options["help_text"], required=options["required"])


class SchemaForm(forms.Form):
    root = "values"  # fields are named as the action names those that it refuses

    def __init__(self, *args: Any, schema: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, each in schema.get("properties", {}).items():
            required = name in schema.get("required", ())
            self.fields[f"{self.root}.{name}"] = _field(name, each if isinstance(each, dict) else {}, required=required)
        if not schema.get("properties"):
            self.fields[self.root] = JsonField(label=_("Input"), required=False)

    def clean(self) -> None:
        if not isinstance(self.cleaned_data.get(self.root), dict | None):
            self.add_error(self.root, _("This must be a JSON object."))

    @property
    def given(self) -> dict[str, Any]:
        filled = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        return filled.get(self.root) or {name.partition(".")[2]: value for name, value in filled.items() if "." in name}


class InputForm(SchemaForm):
    root = "input"
    once = forms.UUIDField(widget=forms.HiddenInput)  # a double submit carries the same one


class DecisionForm(forms.Form):
    verdict = forms.ChoiceField(choices=[(each, each) for each in ("approve", "reject")])
    hash = forms.CharField()
    reason = TextField(max_length=2000, required=False)


class ResumeForm(forms.Form):
    choice = forms.ChoiceField(choices=[(each, each) for each in get_args(Recovery)], required=False)
    seen = forms.IntegerField(required=False)
    note = TextField(max_length=2000, required=False)
    budget_usd = forms.DecimalField(min_value=0, max_value=100_000, decimal_places=12, required=False)
    budget_tokens = forms.IntegerField(min_value=1, max_value=10**12, required=False)


def refusal_of(form: forms.Form) -> Invalid:
    """For a form that is only a row of buttons, and so has no page of its own to show errors on."""
    return Invalid(*(Problem(name, str(message)) for name, messages in form.errors.items() for message in messages))
