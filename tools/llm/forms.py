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

_SETTINGS = ("provider", "purpose", "classification", "timeout_s")
_LIMITS = ("concurrency", "requests_per_minute", "tokens_per_minute")
_DEFAULT = ModelSpec()
PROTOCOLS = {"openai": _("OpenAI-compatible"), "anthropic": "Anthropic", "azure": "Azure OpenAI"}
PURPOSES = {"chat": _("Chat"), "embedding": _("Embedding"), "rerank": _("Reranking")}
CLASSIFICATIONS = {
    "public": _("Public"),
    "internal": _("Internal"),
    "confidential": _("Confidential: also phones and emails"),
    "restricted": _("Restricted: also cards, IDs and keys"),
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
        label=_("Longest answer, in tokens"), initial=_DEFAULT.max_output_tokens, min_value=1
    )
    provider = forms.ChoiceField(label=_("Protocol"), choices=PROTOCOLS, required=False)
    purpose = forms.ChoiceField(label=_("Purpose"), choices=PURPOSES, required=False)
    classification = forms.ChoiceField(
        label=_("Data that it may receive"), choices=CLASSIFICATIONS, initial=_DEFAULT.classification, required=False
    )
    timeout_s = forms.FloatField(label=_("Longest silence, in seconds"), initial=_DEFAULT.timeout_s, required=False)
    concurrency = forms.IntegerField(label=_("Calls at once"), required=False, min_value=1)
    requests_per_minute = forms.IntegerField(label=_("Requests a minute"), required=False, min_value=1)
    tokens_per_minute = forms.IntegerField(label=_("Tokens a minute"), required=False, min_value=1)

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.actor = actor
        prices = {f"{name}_price": amount for name, amount in self.current.get("price", {}).items()}
        self.initial = {**self.initial, **self.current, **prices, **self.current.get("limits", {})}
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
        elif missing and not self.errors and not self._is_listed():
            self.add_error(missing[0], _("No list price is known for this model. Enter its prices, or 0 if local."))

    def _is_listed(self) -> bool:
        given = self.cleaned_data
        spec = ModelSpec(base_url=given["base_url"], model=given["model"], purpose=given["purpose"] or "chat")
        return price_of(spec) is not None

    def document(self) -> dict[str, Any]:
        given = self.cleaned_data
        document = {} if self.current.get("provider") == "scripted" else dict(self.current)
        document |= {name: given[name] for name in ("name", "base_url", "model", "max_output_tokens")}
        document |= {name: given[name] for name in _SETTINGS if given[name] not in ("", None)}
        limits = document.pop("limits", {}) | {name: given[name] for name in _LIMITS}
        if limits := {name: most for name, most in limits.items() if most is not None}:
            document["limits"] = limits
        price = document.pop("price", {})
        if given["input_price"] is not None:
            document["price"] = price | {"input": str(given["input_price"]), "output": str(given["output_price"])}
        if given["api_key"]:
            # One for each model and host, so that versions pinned to an earlier host keep their key.
            document["secret"] = f"{given['name'][:50]}-key-{content_hash([given['name'], str(self.origin)])[:6]}"
        elif "secret" in document and split_url(self.current["base_url"])[0] != self.origin:
            del document["secret"]
        return document
