import socket
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from reins.core.http.egress import permitted
from reins.core.http.urls import Origin, split_url
from reins.core.specs import content_hash
from tenants.actors import Actor
from tenants.resources.forms import VersionForm
from tenants.support import egress
from tools.llm.pricing import price_of
from tools.llm.spec import ModelSpec

PRESETS: dict[str, dict[str, Any]] = {
    "ollama": {"name": "ollama", "base_url": "http://127.0.0.1:11434/v1", "input_price": 0, "output_price": 0},
    "openai": {"name": "openai", "base_url": "https://api.openai.com/v1"},
    "other": {},
}


def _refused(origin: Origin, actor: Actor) -> bool:
    """Advice only: the guard decides again at each call, by when a name may resolve differently."""
    try:
        found = socket.getaddrinfo(origin.host.encode(), origin.port, type=socket.SOCK_STREAM)
    except OSError:
        return False
    allow = egress.allowed(actor.tenant.pk, actor.tenant.epoch)
    return not any(permitted(origin, str(target[0]), allow) for *_rest, target in found)


class ConnectForm(VersionForm):
    name = forms.CharField(label=_("Name"), max_length=64, help_text=_("What agents call it."))
    base_url = forms.CharField(label=_("Base URL"), max_length=2000, help_text=_("It usually ends in `/v1`."))
    model = forms.CharField(label=_("Model"), max_length=200, help_text=_("The server's own name for it."))
    api_key = forms.CharField(
        label=_("API key"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("If the server needs one. It is stored as a secret, and sent only to this host."),
    )
    input_price = forms.DecimalField(label=_("Input price"), required=False, min_value=0, max_value=100_000)
    output_price = forms.DecimalField(label=_("Output price"), required=False, min_value=0, max_value=100_000)
    max_output_tokens = forms.IntegerField(
        label=_("Longest answer, in tokens"), initial=ModelSpec().max_output_tokens, min_value=1
    )

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.actor = actor
        prices = {f"{name}_price": amount for name, amount in self.current.get("price", {}).items()}
        self.initial = {**self.initial, **self.current, **prices}
        if "secret" in self.current:
            self.fields["api_key"].help_text = _("Leave it empty to keep the key. Another host needs its own.")

    def clean_base_url(self) -> str:
        url: str = self.cleaned_data["base_url"]
        try:
            self.origin = split_url(url)[0]
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        if _refused(self.origin, self.actor):
            message = _(
                "%(origin)s is a private address, which Reins calls only once it is allowed. Start Reins with "
                "`REINS_EGRESS_ALLOW=%(origin)s`, or have a platform operator add an egress rule in the admin."
            )
            raise forms.ValidationError(message, params={"origin": self.origin})
        return url

    def clean(self) -> None:
        given = self.cleaned_data
        missing = [name for name in ("input_price", "output_price") if given.get(name, 0) is None]
        if len(missing) == 1:
            self.add_error(missing[0], _("Give both prices, or neither."))
        elif missing and not self.errors and not price_of(ModelSpec(base_url=given["base_url"], model=given["model"])):
            self.add_error(missing[0], _("No list price is known for this model. Enter its prices, or 0 if local."))

    def document(self) -> dict[str, Any]:
        given = self.cleaned_data
        document = {} if self.current.get("provider") == "scripted" else dict(self.current)
        document |= {name: given[name] for name in ("name", "base_url", "model", "max_output_tokens")}
        price = document.pop("price", {})
        if given["input_price"] is not None:
            document["price"] = price | {"input": str(given["input_price"]), "output": str(given["output_price"])}
        if given["api_key"]:
            # One for each model and host, so that versions pinned to an earlier host keep their key.
            document["secret"] = f"{given['name'][:50]}-key-{content_hash([given['name'], str(self.origin)])[:6]}"
        elif "secret" in document and split_url(self.current["base_url"])[0] != self.origin:
            del document["secret"]
        return document
