from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting


class StyledField(forms.BoundField):
    def build_widget_attrs(self, attrs: dict[str, Any], widget: Any = None) -> dict[str, Any]:
        widget = widget or self.field.widget
        if isinstance(widget, forms.RadioSelect):
            return super().build_widget_attrs(attrs, widget)  # the group is styled as a whole
        style = {"checkbox": "form-check-input", "select": "form-select"}.get(getattr(widget, "input_type", ""))
        classes = [style or "form-control", widget.attrs.get("class"), "is-invalid" if self.errors else ""]
        return {**super().build_widget_attrs(attrs, widget), "class": " ".join(filter(None, classes))}


class Renderer(TemplatesSetting):
    form_template_name = "components/form_fields.html"
    field_template_name = "components/field.html"
    bound_field_class = StyledField


class TextField(forms.CharField):
    """Several lines, with the line ends that a file would have rather than a browser's."""

    widget = forms.Textarea

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class CodeArea(forms.Textarea):
    def __init__(self, rows: int = 24) -> None:
        super().__init__({"rows": rows, "class": "code", "spellcheck": "false", "autocapitalize": "off"})
