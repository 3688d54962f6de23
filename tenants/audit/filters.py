from contextlib import suppress
from typing import Any
from uuid import UUID

from django import forms
from django.core.validators import RegexValidator
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters import filters
from django_filters.filterset import FilterSet

from reins.core.db.scope import rows
from tenants.audit.models import DENIED, SELF_DECIDED, Entry, Mark
from tenants.models import Member

KINDS = {
    "denials": (_("Denials"), Q(action=DENIED)),
    "receipts": (_("Receipts"), Q(action__in=["write.executed", "write.outcome_unknown"])),
    "self_decided": (_("Self-decided"), SELF_DECIDED),
}
# One step through the index for each action, where DISTINCT would read every entry.
_ACTIONS = """
WITH RECURSIVE seen(action) AS (
    SELECT min(action) FROM audit_entry
    UNION ALL SELECT (SELECT min(action) FROM audit_entry WHERE action > seen.action) FROM seen WHERE action IS NOT NULL
) SELECT action FROM seen WHERE action IS NOT NULL
"""


def _moment(label: Any, lookup: str) -> filters.DateTimeFilter:
    widget = forms.DateTimeInput({"type": "datetime-local"})
    return filters.DateTimeFilter("created_at", lookup, label=label, widget=widget)


class EntryFilter(FilterSet):
    since = _moment(_("From (UTC)"), "gte")
    until = _moment(_("Before (UTC)"), "lt")
    actor = filters.ModelChoiceFilter(
        label=_("Actor"), queryset=Member.objects.order_by("name"), empty_label=_("Anyone")
    )
    action = filters.CharFilter(label=_("Action"))
    subject = filters.CharFilter(label=_("Subject's name or id"), method="by_subject", max_length=300)
    only = filters.ChoiceFilter(
        label=_("Show"),
        method="by_kind",
        choices=[(name, label) for name, (label, _which) in KINDS.items()],
        empty_label=_("Everything"),
    )
    match = filters.CharFilter(
        label=_("What a search by value returned"),
        method="by_marks",
        widget=forms.HiddenInput,
        validators=[RegexValidator(r"\A[0-9a-f]{64}(-[0-9a-f]{64})*\Z", _("This must come from a search by value."))],
    )

    def by_subject(self, entries: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        with suppress(ValueError):
            return entries.filter(subject_id=UUID(value))
        return entries.filter(subject_name__icontains=value)

    def by_kind(self, entries: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        return entries.filter(KINDS[value][1])

    def by_marks(self, entries: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        return entries.filter(pk__in=Mark.objects.filter(digest__in=value.split("-")).values("entry"))

    def described(self) -> dict[str, str]:
        """For the audit log, which must not keep a search's hashes where no erasure reaches them."""
        chosen = {name: str(value) for name, value in self.form.cleaned_data.items() if value}
        return chosen | {"match": "a value"} if "match" in chosen else chosen


class EntryPageFilter(EntryFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)  # type: ignore[no-untyped-call]
        choices = [("", _("Any")), *((action, action) for (action,) in rows(_ACTIONS))]
        self.form.fields["action"].widget = forms.Select(choices=choices)
