from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _

from reins.core.specs import NAME

SECRET = RegexValidator(rf"^{NAME}\Z", _("Give the secret's name: 1 to 64 letters, digits, hyphens or underscores."))
PREFIX = RegexValidator(
    r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,23}\Z", _("A prefix has up to 24 letters, digits, hyphens or underscores.")
)


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("API description"),
        help_text=_("Swagger 2, or OpenAPI 3.0 or 3.1, as JSON or YAML, up to 10 MB."),
        widget=forms.FileInput({"accept": ".json,.yaml,.yml"}),
    )


class OptionsForm(forms.Form):
    base_url = forms.CharField(
        label=_("Base URL"),
        max_length=1000,
        required=False,
        help_text=_("Replaces the document's host, and its path if you give one."),
    )
    secret = forms.CharField(
        label=_("Secret"), required=False, validators=[SECRET], help_text=_("The credential's name, not its value.")
    )
    prefix = forms.CharField(  # type: ignore[assignment]
        label=_("Prefix"), required=False, validators=[PREFIX], help_text=_("Starts each tool's name.")
    )
    project = forms.ChoiceField(label=_("Project"), required=False)

    def __init__(self, *args: Any, projects: list[tuple[str, str]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["project"].choices = projects  # type: ignore[attr-defined]
