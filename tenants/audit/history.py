"""The changes to any object whose model keeps a `history`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import zip_longest
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db.models import BinaryField, Field, Model, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from reins.core.masking import mask, mask_json
from reins.core.specs import plain
from tenants.actors import Actor
from tenants.models import TenantModel
from tenants.roles import Permission

_KINDS = {"+": "created", "~": "changed", "-": "deleted"}


@dataclass(frozen=True)
class Difference:
    field: str
    label: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Change:
    at: datetime
    by: str
    kind: str
    differences: list[Difference]


@cache
def tracked() -> dict[str, Any]:
    models = (model for model in apps.get_models() if issubclass(model, TenantModel) and hasattr(model, "history"))
    return {str(model._meta.model_name): model for model in models}


def may_read(subject: Model, actor: Actor) -> bool:
    """Whoever reads the audit log may, and whoever may edit the object or the one that it is part of."""
    owners = (subject, getattr(subject, "agent", None), getattr(subject, "resource", None))
    return actor.can(Permission.VIEW_AUDIT) or any(
        actor.can(permission, owner) for owner in owners if (permission := getattr(owner, "edit_permission", None))
    )


def find(kind: str, pk: UUID, actor: Actor) -> Any:
    if kind not in tracked():
        raise Http404
    subject = get_object_or_404(tracked()[kind].objects.visible_to(actor), pk=pk)
    if not may_read(subject, actor):
        actor.require(Permission.VIEW_AUDIT, subject)
    return subject


def records(subject: Any) -> QuerySet[Any]:
    return subject.history.order_by("-history_id")  # type: ignore[no-any-return]


def changes(subject: Any, page: Sequence[Any], actor: Actor) -> list[Change]:
    """`page` is a run of `records`."""
    if not page:
        return []
    earlier = [*page[1:], *records(subject).filter(history_id__lt=page[-1].history_id)[:1]]
    fields = [
        field
        for field in page[0].tracked_fields
        if field.name not in ("id", "tenant", "created_at") and not isinstance(field, BinaryField)
    ]
    names = {field: _names(field, [page[0], *earlier], actor) for field in fields if field.is_relation}

    def shown(field: "Field[Any, Any]", value: Any) -> Any:
        if field in names and value is not None:
            return names[field].get(value, _("(hidden or deleted)"))
        if isinstance(value, datetime):
            return f"{value:%Y-%m-%d %H:%M:%S %Z}"
        return mask_json({field.name: plain(value)})[field.name]

    def differences(new: Any, old: Any) -> list[Difference]:
        values = ((field, getattr(old, field.attname, None), getattr(new, field.attname)) for field in fields)
        return [
            Difference(field.name, str(capfirst(field.verbose_name)), shown(field, before), shown(field, after))
            for field, before, after in values
            if (before != after if old else after)
        ]

    return [
        Change(new.history_date, new.history_change_reason or "", _KINDS[new.history_type], differences(new, old))
        for new, old in zip_longest(page, earlier)
    ]


def _names(field: Any, among: list[Any], actor: Actor) -> dict[Any, str]:
    related = field.related_model._default_manager.filter(pk__in={getattr(each, field.attname) for each in among})
    if issubclass(field.related_model, TenantModel):
        related = related.visible_to(actor)
    return {each.pk: mask(str(each)) for each in related.select_related()}
