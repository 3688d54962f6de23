from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from reins.core.documents import MAX_BYTES, load_yaml
from reins.core.errors import Invalid
from reins.core.forms import CodeArea, TextField


class VersionForm(forms.Form):
    """Makes a resource's next document. `current` is its newest one, or empty for a new resource."""

    based_on = forms.IntegerField(min_value=0, widget=forms.HiddenInput)

    def __init__(self, *args: Any, current: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.current = current
        if current and "name" in self.fields:
            self.fields["name"].disabled = True

    def document(self) -> dict[str, Any]:
        raise NotImplementedError


class YamlForm(VersionForm):
    text = TextField(label=_("Definition"), widget=CodeArea(), strip=False)

    def document(self) -> dict[str, Any]:
        documents = load_yaml(self.cleaned_data["text"])
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise Invalid.at("text", gettext("Write one document with a `name`. To save several at once, use Apply."))
        return documents[0]


class ApplyForm(forms.Form):
    text = TextField(label=_("Documents"), widget=CodeArea(18), strip=False, required=False)
    file = forms.FileField(
        label=_("Or choose a file"),
        required=False,
        widget=forms.FileInput({"accept": ".yaml,.yml", "data-read-into": "text"}),
    )

    def documents(self) -> list[Any]:
        text, file = self.cleaned_data["text"], self.cleaned_data["file"]
        if file and text.strip():
            raise Invalid.at("file", gettext("Send either pasted text or a file."))
        return load_yaml(file.read(MAX_BYTES + 1) if file else text)
