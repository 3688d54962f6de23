"""The chat's form, made from an agent's input schema. The schema itself has the last word, in `start_run`."""

from typing import Any

from django import forms
from django.forms.utils import pretty_name
from django.utils.translation import gettext as _

from reins.core.documents import load_json
from reins.core.errors import Refusal
from reins.core.forms import TextField

WHOLE = "input"  # the one field of a schema that lists no properties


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
    return JsonField(**options | {"initial": None})


class InputForm(forms.Form):
    once = forms.UUIDField(widget=forms.HiddenInput)  # a double submit carries the same one

    def __init__(self, *args: Any, schema: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Named as `start_run` names the fields that it refuses.
        for name, each in schema.get("properties", {}).items():
            required = name in schema.get("required", ())
            self.fields[f"input.{name}"] = _field(name, each if isinstance(each, dict) else {}, required=required)
        if len(self.fields) == 1:
            self.fields[WHOLE] = JsonField(label=_("Input"), required=False)

    def clean(self) -> None:
        if not isinstance(self.cleaned_data.get(WHOLE), dict | None):
            self.add_error(WHOLE, _("This must be a JSON object."))

    @property
    def given(self) -> dict[str, Any]:
        values = self.cleaned_data
        return values.get(WHOLE) or {
            name.removeprefix("input."): value
            for name, value in values.items()
            if "." in name and value not in (None, "")
        }
