"""The one wrapper around guardian's tables. It has no global-permission or superuser shortcut."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.apps import apps
from django.contrib.auth.models import Permission as StoredPermission
from django.contrib.contenttypes.models import ContentType
from django.db.models import Q, QuerySet

from tenants.models import Group, GroupGrant, Member, Shareable, UserGrant
from tenants.roles import Permission

Holder = Member | Group


@dataclass(frozen=True)
class Grant:
    holder: Holder
    permission: Permission
    on: Any  # a Shareable


def shareables() -> dict[str, Any]:
    """By kind, as in `agent`. They live in higher layers, which this one cannot import."""
    return {model.__name__.lower(): model for model in apps.get_models() if issubclass(model, Shareable)}


def groups_of(member: Member) -> QuerySet[Group]:
    joined = Q(pk__in=member.groups.values("pk"))
    return Group.objects.filter(joined if member.is_service else joined | Q(is_everyone=True))


def held_by(member: Member) -> dict[str, set[UUID]]:
    """For each permission, the objects on which the member or one of their groups was granted it. One query."""
    queries: list[QuerySet[Any, Any]] = []
    for model in apps.get_models():
        if issubclass(model, UserGrant | GroupGrant):
            holder = Q(user=member.user_id) if issubclass(model, UserGrant) else Q(group__in=groups_of(member))
            queries.append(model._default_manager.filter(holder).values_list("permission__codename", "content_object"))
    held = defaultdict(set)
    for permission, object_id in queries[0].union(*queries[1:]):
        held[permission].add(object_id)
    return dict(held)


def _rows(obj: Any, holder: Holder) -> tuple[Any, dict[str, Any]]:
    if isinstance(holder, Group):
        return obj.group_grants.model, {"group": holder}
    return obj.user_grants.model, {"user_id": holder.user_id}


def replace(obj: Any, holder: Holder, permissions: Collection[str]) -> None:
    table, whose = _rows(obj, holder)
    table.objects.filter(content_object=obj, **whose).delete()
    stored = StoredPermission.objects.filter(content_type=ContentType.objects.get_for_model(obj))
    table.objects.bulk_create(
        table(content_object=obj, permission=each, **whose) for each in stored.filter(codename__in=permissions)
    )


def _read(model: Any, to_members: Q, to_groups: Q) -> Iterator[Grant]:
    direct = model.user_grants.field.model.objects.filter(to_members).select_related("permission", "content_object")
    members = Member.objects.filter(user__in=direct.values("user")).select_related("user")
    by_user = {member.user_id: member for member in members}
    for row in direct:
        yield Grant(by_user[row.user_id], Permission(row.permission.codename), row.content_object)
    shared = model.group_grants.field.model.objects.filter(to_groups)
    for row in shared.select_related("permission", "content_object", "group"):
        yield Grant(row.group, Permission(row.permission.codename), row.content_object)


def on(obj: Any) -> list[Grant]:
    """Those made on the object itself, and not on its project."""
    return list(_read(type(obj), Q(content_object=obj), Q(content_object=obj)))


def reaching(holder: Holder) -> list[Grant]:
    """Those made to the holder, or to a group that they are in."""
    if isinstance(holder, Group):
        whose = Q(pk__in=()), Q(group=holder)
    else:
        whose = Q(user=holder.user_id), Q(group__in=groups_of(holder))
    return [grant for model in shareables().values() for grant in _read(model, *whose)]


def withdraw_all(member: Member) -> None:
    for model in shareables().values():
        model.user_grants.field.model.objects.filter(user=member.user_id).delete()
