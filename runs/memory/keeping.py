"""A run's one read of the memories, and its writes. Its events are their audit record."""

from datetime import timedelta
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from agents.memory import Kind, MemoryPolicy
from reins.core.db.scope import briefly, rows, tenant_scope
from runs.engine import store
from runs.engine.plan import Plan
from runs.memory.models import Memory, unseal
from runs.models import Run
from tenants.models.base import data_key


@lru_cache(maxsize=256)
def _read(run_id: UUID, fence: int, *whose: object) -> Any:
    """`run_id` and `fence` only key the cache: a plan that is made again does not read again."""
    return store.query("SELECT reins_recall(%s, %s, %s, %s, %s)", *whose)[0][0]


def recall(plan: Plan, policy: MemoryPolicy) -> list[dict[str, str]] | None:
    """None if the run is for nobody in particular: a service account that names no end user serves many people."""
    run, end_user = plan.run, plan.state.started.end_user
    digest = end_user and data_key(run.tenant_id).digest(end_user.encode())
    found = _read(run.id, run.fence, run.tenant_id, plan.manifest.agent_id, run.environment, run.requester_id, digest)
    if found is None:
        return None
    memories = [
        {"kind": kind, "date": date, "text": unseal(run.tenant_id, UUID(memory_id), bytes.fromhex(sealed))}
        for memory_id, kind, date, sealed in found
        if kind in policy.kinds
    ]
    return memories[-policy.max_items :]


def keep(claim: store.Claim, call: int, kind: Kind, text: str, policy: MemoryPolicy) -> UUID | None:
    """Once for each call, however often it is tried. The oldest make room, but never what the person has edited."""
    with briefly(), tenant_scope(claim.tenant_id):
        # Under the run's lock, so that an erasure either finds this memory or has cancelled the run before.
        locked = Run.objects.select_for_update(no_key=True, of=["self"]).select_related("conversation")
        run = locked.get(pk=claim.id)
        if written := Memory.objects.filter(run=run, call=call).first():
            return written.pk
        if run.has_ended:
            return None
        whose = {
            "agent_id": run.agent_id,
            "environment": run.environment,
            "member_id": run.requester_id,
            "end_user_digest": run.conversation.end_user_digest,
        }
        rows("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [repr(whose)])
        known = list(Memory.objects.current().filter(**whose).order_by(F("edited_at").desc(nulls_last=True), "-id"))
        same = [each for each in known if each.text.casefold() == text.casefold()]
        if same and same[0].edited_at:
            return same[0].pk
        crowded = [each for each in known if each not in same][policy.max_items - 1 :]
        if any(each.edited_at for each in crowded):
            return None
        Memory.objects.filter(pk__in=[each.pk for each in same + crowded]).expire()
        expires_at = timezone.now() + timedelta(days=policy.days_for(kind))
        memory = Memory(**whose, kind=kind, run=run, call=call, expires_at=expires_at)
        memory.seal(text)
        memory.save(force_insert=True)
        return memory.pk
