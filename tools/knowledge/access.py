"""Access lists: who may open a document, and how a list is written and shown."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.apps import apps
from django.utils.translation import gettext as _

from reins.core.db.scope import tenant_scope
from reins.core.errors import Invalid
from tenants.actors import Actor
from tenants.models import Group, Member
from tools.knowledge.models import Document
from tools.knowledge.readers import EVERYONE, Reader, end_user_mark, principals


def readable(document_ids: Iterable[UUID | str], actor: Actor, *, end_user: str | None = None) -> set[UUID]:
    """Those that the actor, or the end user they act for, may open now."""
    with tenant_scope(actor.tenant.pk):
        held = principals(Reader(end_user=end_user) if end_user else Reader.of(actor))
        found = Document.objects.filter(pk__in=list(document_ids), revoked=False, readers__overlap=held)
        return set(found.values_list("pk", flat=True))


def agents() -> Any:
    """They live in a higher layer, which this one cannot import."""
    return apps.get_model("agents", "Agent").objects


def _ids(field: str, among: Any, by: str, names: Sequence[str]) -> list[str]:
    found = dict(among.filter(**{f"{by}__in": names}).values_list(by, "pk"))
    if missing := [name for name in names if name not in found]:
        raise Invalid.at(field, _("There is none named %(name)s.") % {"name": missing[0]})
    return sorted(map(str, found.values()))


def stored(tenant_id: UUID, given: dict[str, Any]) -> dict[str, list[str]]:
    """A document's fields, from names. Naming nobody opens it to everyone, unless `everyone` is false."""
    emails = [email.lower() for email in given.get("people", ())]
    readers = [
        *(f"member:{pk}" for pk in _ids("people", Member.objects.current(), "user__email", emails)),
        *(f"group:{pk}" for pk in _ids("groups", Group.objects, "name", given.get("groups", ()))),
        *sorted({end_user_mark(tenant_id, name) for name in given.get("end_users", ())}),
    ]
    if given.get("everyone") and readers:
        raise Invalid.at("everyone", _("A document is open either to everyone or to those named, not both."))
    return {
        "readers": readers or ([] if given.get("everyone") is False else [EVERYONE]),
        "agents": _ids("agents", agents(), "name", given.get("agents", ())),
        "environments": sorted(set(given.get("environments", ()))),
    }


def shown(documents: Sequence[Document]) -> dict[UUID, dict[str, Any]]:
    """Each list by names, in three queries. End users are stored as hashes, so they can only be counted."""

    def ids(kind: str, among: Iterable[Document]) -> set[str]:
        return {name.removeprefix(kind) for each in among for name in each.readers if name.startswith(kind)}

    def names(among: Any, by: str, keys: Iterable[object]) -> dict[str, str]:
        return {str(pk): name for pk, name in among.filter(pk__in=keys).values_list("pk", by)}

    people = names(Member.objects.current(), "user__email", ids("member:", documents))
    groups = names(Group.objects, "name", ids("group:", documents))
    named = names(agents(), "name", {pk for each in documents for pk in each.agents})
    return {
        each.pk: {
            "everyone": EVERYONE in each.readers,
            "people": sorted(people[pk] for pk in ids("member:", [each]) if pk in people),
            "groups": sorted(groups[pk] for pk in ids("group:", [each]) if pk in groups),
            "end_user_count": len(ids("end_user:", [each])),
            "agents": sorted(named.get(str(pk), str(pk)) for pk in each.agents),
            "environments": each.environments,
        }
        for each in documents
    }
