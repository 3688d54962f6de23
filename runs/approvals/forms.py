from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from reins.core.forms import TextField
from runs.approvals.cards import exact
from runs.models import NoticePreference
from runs.pages.forms import JsonField, SchemaForm


class EditForm(SchemaForm):
    root = "arguments"
    hash = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, schema: dict[str, Any], arguments: dict[str, Any], **kwargs: Any) -> None:
        self.arguments = arguments
        # A field starts at its default, so the present value takes that place.
        properties = {
            name: {**(each if isinstance(each, dict) else {}), "default": arguments.get(name)}
            for name, each in schema.get("properties", {}).items()
        }
        super().__init__(*args, schema=schema | {"properties": properties}, **kwargs)
        for name, field in self.fields.items():
            value = arguments if name == self.root else arguments.get(name.partition(".")[2])
            if isinstance(field, JsonField) and value is not None:
                field.initial = exact(value)
        self.fields["reason"] = TextField(
            label=_("Why you changed it"), max_length=2000, required=False, widget=forms.Textarea({"rows": 2})
        )

    @property
    def edited(self) -> dict[str, Any]:
        """What was not touched stays exactly as it was."""
        if self.root in self.fields:
            return self.cleaned_data[self.root] or {}
        arguments = dict(self.arguments)
        for field in self.changed_data:
            if name := field.partition(".")[2]:
                value = self.cleaned_data[field]
                arguments[name] = int(value) if isinstance(value, float) and value.is_integer() else value
                if value in (None, ""):
                    del arguments[name]
        return arguments


class NoticesForm(forms.Form):
    mode = forms.ChoiceField(choices=NoticePreference.Mode.choices)
