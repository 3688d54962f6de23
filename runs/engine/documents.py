"""Whether documents that a run has read are still open to it."""

from functools import lru_cache
from uuid import UUID

from django.db.models import Q

from reins.core.db.scope import briefly, tenant_scope
from tools.knowledge.models import Document
from tools.knowledge.readers import Reader, principals


def closed_to(reader: Reader, ids: frozenset[UUID]) -> frozenset[UUID]:
    """Call in the tenant's scope."""
    if not ids:
        return ids
    found = Document.objects.filter(pk__in=ids, revoked=False, readers__overlap=principals(reader))
    found = found.filter(Q(agents=[]) | Q(agents__contains=[reader.agent_id]))
    found = found.filter(Q(environments=[]) | Q(environments__contains=[reader.environment]))
    return ids.difference(found.values_list("pk", flat=True))


@lru_cache(maxsize=4096)
def withdrawn(tenant_id: UUID, epoch: int, reader: Reader, ids: frozenset[UUID]) -> frozenset[UUID]:
    """`epoch` only keys the cache: a step that relied on an outdated answer does not commit."""
    with briefly(), tenant_scope(tenant_id):
        return closed_to(reader, ids)
