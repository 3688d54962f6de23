from django import forms
from django.utils.translation import gettext_lazy as _

from tenants.models import Environment


def _value_field(help_text: object, *, required: bool = True) -> forms.CharField:
    # A password input is never filled in again after an error.
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=_("Value"), strip=False, required=required, widget=widget, help_text=help_text)  # type: ignore[arg-type]


class ChangeForm(forms.Form):
    value = _value_field(_("Leave it empty only to remove hosts."), required=False)
    hosts = forms.CharField(
        label=_("Hosts"),
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
        help_text=_(
            "Where the value may be sent, one a line: `api.example.com`, or `api.example.com:443` for one port."
        ),
    )

    def clean_hosts(self) -> list[str]:
        return str(self.cleaned_data["hosts"]).replace(",", " ").split()


class SecretForm(ChangeForm):
    name = forms.CharField(
        label=_("Name"),
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text=_("What a tool or model calls it, such as `shop_api`."),
    )
    value = _value_field(_("Nobody can read it back. For basic authentication, enter `user:password`."))
    environments = forms.MultipleChoiceField(
        label=_("Environments"), choices=Environment.choices, widget=forms.CheckboxSelectMultiple
    )

    field_order = ["name", "value", "environments", "hosts"]
