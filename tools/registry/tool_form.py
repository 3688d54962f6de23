"""An HTTP tool without YAML. Whatever the form does not show is kept as it was."""

from copy import deepcopy
from typing import Any, get_args

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from reins.core.classification import Classification
from reins.core.errors import Invalid, Problem
from reins.core.forms import TextField
from tenants.resources.forms import VersionForm
from tools.registry.transports.base import PLACEHOLDER

MOST_ROWS = 150
SPARE_ROWS = 3
TYPES: dict[str, tuple[Any, dict[str, str]]] = {
    "string": (_("Text"), {"type": "string"}),
    "integer": (_("Whole number"), {"type": "integer"}),
    "number": (_("Number"), {"type": "number"}),
    "boolean": (_("Yes or no"), {"type": "boolean"}),
    "date": (_("Date"), {"type": "string", "format": "date"}),
    "time": (_("Time"), {"type": "string", "format": "time"}),
    "email": (_("Email address"), {"type": "string", "format": "email"}),
    "phone": (_("Phone number"), {"type": "string", "format": "phone"}),
}
# Where each field's value stands in the document.
PLACES = {
    **{name: name for name in ("name", "description", "effect", "confirm", "approvers", "owner", "classification")},
    **{name: name for name in ("scopes", "unique_by", "timeout_s", "retries", "compatible")},
    "method": "http.method",
    "url": "http.url",
    "secret": "auth.secret",
    "auth_type": "auth.type",
    "auth_header": "auth.header",
    "idempotency": "idempotency.header",
    "calls": "rate_limit.calls",
    "result_fields": "result.fields",
}
MAIN = ("name", "description", "method", "url", "effect", "secret", "auth_type", "auth_header", "based_on", "rows")


class Names(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [name.strip() for name in super().clean(value).split(",") if name.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)


def _choices(*names: str) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


def _get(document: Any, place: str) -> Any:
    for key in place.split("."):
        document = (document or {}).get(key)
    return document


def _put(document: dict[str, Any], place: str, value: Any) -> None:
    """Nothing is written for an empty value, and a part that is left empty goes too."""
    key, _dot, rest = place.partition(".")
    if rest:
        part = document.get(key) or {}
        _put(part, rest, value)
        value = part
    if value is False or value in (None, "", [], {}):
        document.pop(key, None)
    else:
        document[key] = value


def _type_of(schema: Any) -> str:
    """Empty for a type that only YAML can write."""
    shape = {key: schema[key] for key in ("type", "format") if key in schema} if isinstance(schema, dict) else {}
    return next((name for name, (_label, each) in TYPES.items() if each == shape), "")


class ToolForm(VersionForm):
    name = forms.CharField(label=_("Name"), max_length=64, help_text=_("The model sees it, as in `lookup_order`."))
    description = TextField(
        label=_("Description"),
        widget=forms.Textarea({"rows": 3}),
        help_text=_("Tell the model what it does, when to use it, what to be careful of, and give an example."),
    )
    method = forms.ChoiceField(label=_("Method"), choices=_choices("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"))
    url = forms.CharField(
        label=_("URL"),
        widget=forms.TextInput({"placeholder": "https://shop.example.com/orders/{order_id}"}),
        help_text=_("Each `{placeholder}` becomes a required argument."),
    )
    effect = forms.ChoiceField(
        label=_("Effect"),
        choices=[
            ("", _("Choose one")),
            ("read", _("Read: runs at once")),
            ("write", _("Write: waits for a person")),
            ("dangerous", _("Dangerous: an owner enables it, and two operators confirm each call")),
        ],
    )
    secret = forms.CharField(label=_("Secret"), required=False, widget=forms.TextInput({"list": "secrets"}))
    auth_type = forms.ChoiceField(
        label=_("Sent as"),
        required=False,
        choices=[("", _("Bearer token")), ("api_key", _("API key")), ("basic", _("Basic: user:password"))],
    )
    auth_header = forms.CharField(
        label=_("API key's header"), required=False, widget=forms.TextInput({"placeholder": "X-API-Key"})
    )
    rows = forms.IntegerField(min_value=0, widget=forms.HiddenInput)

    owner = forms.CharField(label=_("Owner"), required=False, help_text=_("The team or person to ask about it."))
    confirm = forms.ChoiceField(
        label=_("Each call is confirmed by"),
        required=False,
        choices=[
            ("", _("As its effect implies")),
            ("requester", _("Whoever asked")),
            ("operator", _("An operator")),
            ("two_operators", _("Two operators")),
        ],
    )
    approvers = Names(label=_("Approvers"), required=False, help_text=_("Emails or groups, with commas between."))
    scopes = Names(label=_("Scopes that the user needs"), required=False)
    classification = forms.ChoiceField(
        label=_("Data classification"),
        required=False,
        choices=[("", _("Default")), *_choices(*get_args(Classification))],
    )
    idempotency = forms.CharField(
        label=_("Idempotency header"), required=False, help_text=_("With one, a write can safely be sent again.")
    )
    unique_by = Names(label=_("Arguments that make a write unique"), required=False)
    result_fields = Names(label=_("Result fields for the model"), required=False, help_text=_("By default, all."))
    calls = forms.IntegerField(label=_("Most calls a minute"), required=False)
    timeout_s = forms.FloatField(label=_("Time limit, in seconds"), required=False)
    retries = forms.IntegerField(label=_("Retries"), required=False)
    compatible = forms.BooleanField(label=_("It can stand in for the version before"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update({name: _get(self.current, place) for name, place in PLACES.items()})
        self.initial["effect"] = self.current.get("effect", "write") if self.current else ""
        if (kind := self.initial["auth_type"] or "").startswith("oauth2"):
            self.fields["auth_type"].choices += [(kind, "OAuth2")]  # type: ignore[attr-defined]
        if seconds := _get(self.current, "rate_limit.per_s"):
            self.fields["calls"].label = gettext("Most calls in %(seconds)g s") % {"seconds": seconds}
        if not self.current:
            del self.fields["compatible"]
        self.known: dict[str, Any] = _get(self.current, "input.properties") or {}
        sent = str(self.data.get("rows", ""))
        count = int(sent) if sent.isdecimal() and len(sent) < 9 else len(self.known) + SPARE_ROWS
        if "more" in self.data:
            count += SPARE_ROWS
            self.data = {**self.data.dict(), "rows": count}  # type: ignore[attr-defined]
        self.initial["rows"] = self.count = max(len(self.known), min(count, MOST_ROWS))
        names = list(self.known)
        for index in range(self.count):
            self._add_row(index, names[index] if index < len(names) else None)

    def _add_row(self, index: int, name: str | None) -> None:
        schema = self.known[name] if name is not None else {"type": "string"}
        kind = _type_of(schema)
        kinds = [(key, label) for key, (label, _shape) in TYPES.items()] + [("", _("As in the YAML"))] * (not kind)
        meaning = schema.get("description") if isinstance(schema, dict) else ""
        needed = name in (_get(self.current, "input.required") or ())
        for key, field in {
            "name": forms.CharField(label=_("Argument"), initial=name, required=False, strip=name is None),
            "type": forms.ChoiceField(label=_("Type"), initial=kind, required=False, choices=kinds),
            "meaning": TextField(
                label=_("Meaning"), initial=meaning, required=False, widget=forms.Textarea({"rows": 1})
            ),
            "required": forms.BooleanField(label=_("Required"), initial=needed, required=False),
        }.items():
            field.widget.attrs["aria-label"] = f"{field.label} {index + 1}"
            self.fields[f"{key}-{index}"] = field

    @property
    def argument_rows(self) -> list[list[forms.BoundField]]:
        return [[self[f"{key}-{at}"] for key in ("name", "type", "meaning", "required")] for at in range(self.count)]

    @property
    def further(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name in PLACES and name not in MAIN]

    @property
    def has_further_errors(self) -> bool:
        return any(field.errors for field in self.further)

    def _input(self) -> dict[str, Any]:
        before = list(self.known.values())
        schema = deepcopy(self.current.get("input", {"type": "object"}))
        properties: dict[str, Any] = {}
        required = [name for name in schema.get("required", ()) if name not in self.known]
        for index, row in enumerate(self.argument_rows):
            name, kind, meaning, needed = (self.cleaned_data[field.name] for field in row)
            if not name:
                continue
            if name in properties:
                raise Invalid.at(row[0].name, gettext("Another argument has this name."))
            each = deepcopy(before[index]) if index < len(before) else {}
            each = each if isinstance(each, dict) or not (kind or meaning) else {}
            if kind and kind != _type_of(each):
                each = {key: value for key, value in each.items() if key != "format"} | TYPES[kind][1]
            if row[2].name in self.changed_data:
                _put(each, "description", meaning)
            properties[name] = each
            required += [name] * needed
        for name in PLACEHOLDER.findall(self.cleaned_data["url"]):
            properties.setdefault(name, {"type": "string"})
            required.append(name)
        earlier = schema.get("required", [])
        _put(schema, "required", earlier if set(earlier) == set(required) else list(dict.fromkeys(required)))
        return schema | {"properties": properties}  # type: ignore[no-any-return]

    def document(self) -> dict[str, Any]:
        document = deepcopy(self.current)
        for name in self.changed_data:
            if name in PLACES:
                _put(document, PLACES[name], self.cleaned_data[name])
        if "secret" in self.changed_data and not self.cleaned_data["secret"] and not _get(document, "auth.token_url"):
            document.pop("auth", None)
        return document | {"input": self._input()}

    @staticmethod
    def placed(problem: Problem) -> Problem:
        """At the field that holds the fault, if the form has one."""
        fields = {place: name for name, place in PLACES.items()} | {"http": "url"}
        return Problem(fields.get(problem.field, problem.field), problem.message)
