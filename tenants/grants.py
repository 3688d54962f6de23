"""The one wrapper around guardian's tables. It has no global-permission or superuser shortcut."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db.models import Q, QuerySet

from tenants.models import Group, GroupGrant, Member, UserGrant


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
