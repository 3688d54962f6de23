from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _


class ServerForm(forms.Form):
    url = forms.CharField(
        label=_("Server URL"),
        max_length=2000,
        widget=forms.TextInput({"placeholder": "https://tools.example.com/mcp"}),
        help_text=_("Its endpoint for streamable HTTP."),
    )
    secret = forms.CharField(
        label=_("Secret"), max_length=64, required=False, help_text=_("The name of one that is set in dev, if needed.")
    )
    type = forms.ChoiceField(
        label=_("Sent as"),
        choices=[("bearer", _("Bearer token")), ("api_key", _("X-API-Key header")), ("basic", _("User and password"))],
    )
    name_prefix = forms.CharField(
        label=_("Name prefix"), max_length=30, required=False, help_text=_("With crm, search becomes crm_search.")
    )
    project = forms.CharField(label=_("Project"), max_length=100, required=False)

    def server(self) -> dict[str, Any]:
        data = self.cleaned_data
        auth = {"secret": data["secret"], "type": data["type"]} if data["secret"] else None
        return {"url": data["url"], "auth": auth, "prefix": data["name_prefix"], "project": data["project"] or None}
