"""What people do with their own memories. The audit log never gets the text."""

from copy import copy

from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.db.fields import new_id
from reins.core.db.scope import rows
from reins.core.errors import Invalid
from runs.actions import end_user_digest
from runs.memory.models import LONGEST, Memory
from runs.memory.quoting import secret_spans
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.roles import Permission


def memories_of(end_user: str, actor: Actor) -> QuerySet[Memory]:
    """The actor's own, or those of one of their end users."""
    if end_user:
        actor.require(Permission.ACT_FOR_CUSTOMERS)
    return Memory.objects.visible_to(actor).filter(end_user_digest=end_user_digest(actor.tenant.pk, end_user))


def sweep() -> None:
    """Remove the tenant's expired memories, except under a legal hold."""
    rows("SELECT reins_sweep_memories()")


def _take(memory: Memory, actor: Actor) -> None:
    rows("SELECT reins_lock_retention()")  # before any row, as a sweep takes it
    try:
        memory.refresh_from_db(from_queryset=Memory.objects.visible_to(actor).select_for_update())
    except Memory.DoesNotExist:
        raise Http404 from None


@action
def correct_memory(memory: Memory, text: str, *, actor: Actor) -> None:
    _take(memory, actor)
    if not 0 < len(text := text.strip()) <= LONGEST:
        raise Invalid.at("text", _("Write between 1 and 500 characters."))
    if secret_spans(text):
        raise Invalid.at("text", _("Passwords, keys and card numbers are never remembered."))
    # For a legal hold to keep. Without one, the sweep below removes it.
    before = copy(memory)
    before.pk, before.call, before.expires_at = new_id(), None, timezone.now()
    before.seal(memory.text)
    before.save(force_insert=True)
    memory.seal(text)
    memory.edited_at = timezone.now()
    memory.save(update_fields=["sealed", "edited_at"])
    sweep()
    record(actor, "memory.corrected", memory)


@action
def forget_memory(memory: Memory, *, actor: Actor) -> None:
    _take(memory, actor)
    Memory.objects.filter(pk=memory.pk).expire()
    sweep()
    record(actor, "memory.deleted", memory)


@action
def forget_everything(end_user: str = "", *, actor: Actor) -> int:
    rows("SELECT reins_lock_retention()")
    count: int = memories_of(end_user, actor).expire()  # type: ignore[attr-defined]
    if count:
        sweep()
        record(actor, "memory.cleared", None, count=count)
    return count
