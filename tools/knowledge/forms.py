from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from tenants.models import Environment
from tools.knowledge.formats import SUFFIXES
from tools.knowledge.search import MOST_QUERY_CHARACTERS
from tools.knowledge.serializers import LARGEST


class NamesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [name.strip() for name in super().clean(value).split(",") if name.strip()]


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        one = super().clean
        return [one(each, initial) for each in data or [None]]


class NewBaseForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=64, help_text=_("Agents refer to it by this name."))
    description = forms.CharField(label=_("Description"), max_length=500, required=False)


class AccessForm(forms.Form):
    audience = forms.ChoiceField(
        label=_("Who may read"),
        choices=[("everyone", _("Everyone, customers included")), ("named", _("Only those named below"))],
    )
    groups = NamesField(
        label=_("Groups"), required=False, help_text=_("Separated by commas. Everyone is all staff, and no customer.")
    )
    people = NamesField(label=_("People"), required=False, help_text=_("Email addresses, separated by commas."))
    end_users = NamesField(label=_("Customers"), required=False, help_text=_("As integrations name them."))
    agents = NamesField(label=_("Only through these agents"), required=False, help_text=_("Empty means any."))
    environments = forms.MultipleChoiceField(
        label=_("Only in these environments"),
        choices=Environment.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("None means any."),
    )

    def clean(self) -> None:
        audience = self.cleaned_data.get("audience")
        named = any(self.cleaned_data.get(name) for name in ("groups", "people", "end_users"))
        limited = any(self.cleaned_data.get(name) for name in ("agents", "environments"))
        if named and audience != "named":
            self.add_error("audience", _("Choose “Only those named below”, or name nobody."))
        elif limited and audience == "keep":
            self.add_error("audience", _("Limits replace a document's whole list, so choose who may read."))

    def rights(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in ("groups", "people", "end_users", "agents", "environments")}
        audience = self.cleaned_data["audience"]
        return {} if audience == "keep" else given | {"everyone": audience == "everyone"}


class UploadForm(AccessForm):
    file = FilesField(label=_("Files"), allow_empty_file=True, widget=FilesInput({"accept": ",".join(SUFFIXES)}))
    field_order = ["file"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        audience: Any = self.fields["audience"]
        audience.choices = [("keep", _("Everyone for new documents, and as before for known ones")), *audience.choices]


class SearchForm(forms.Form):
    query = forms.CharField(label=_("Question"), max_length=MOST_QUERY_CHARACTERS)
    version = forms.TypedChoiceField(label=_("Content"), coerce=int, required=False, empty_value=None)
    agent = forms.CharField(label=_("Through agent"), max_length=64, required=False)
    environment = forms.ChoiceField(
        label=_("Environment"), choices=[("", _("Any")), *Environment.choices], required=False
    )

    def __init__(self, *args: Any, numbers: list[int], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        versions = [(number, _("Version %(number)d") % {"number": number}) for number in numbers]
        self.fields["version"].choices = [("", _("Newest indexed")), *versions]  # type: ignore[attr-defined]


class PlaceForm(forms.Form):
    """The numbers that a page's address may hold."""

    version = forms.IntegerField(required=False, min_value=1, max_value=LARGEST)
    since = forms.IntegerField(required=False, min_value=1, max_value=LARGEST)
    revision = forms.IntegerField(required=False, min_value=1, max_value=LARGEST)
    start = forms.IntegerField(required=False, min_value=0, max_value=LARGEST)
