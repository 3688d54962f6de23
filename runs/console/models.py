"""No tables: this module is loaded in every process, which makes it the place to stand before each new run."""

from typing import Any

from django.db.models.signals import pre_save
from django.dispatch import receiver

from agents import validation
from agents.models import AgentVersion
from reins.core.errors import NotReady, Problem
from runs.models import Run
from tools.registry.switches import known_reasons


@receiver(pre_save, sender=Run)
def refuse_what_is_switched_off(instance: Run, **_: Any) -> None:
    """However it is started. A called agent is halted at its first step instead, where its caller learns why."""
    if instance._state.adding and instance.parent_id is None and (off := known_reasons(instance.tenant)):
        version = AgentVersion.objects.select_related("resource").get(pk=instance.version_id)
        if reason := validation.halt(version, off):
            raise NotReady(Problem("agent", reason))
