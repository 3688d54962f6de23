from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Invalid
from reins.core.masking import mask
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.resources.actions import Saved, read, require_editor, save_version
from tenants.roles import Permission
from tools.registry.models import Tool, ToolVersion


@action
def save_tool(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Saved:
    require_editor(Tool, document.get("name"), document.get("project"), actor)
    header, spec = read(document, ToolVersion)
    if problems := list(spec.problems()):
        raise Invalid(*problems)
    return save_version(Tool, header, spec, based_on=based_on, actor=actor)


@action
def decide_version(version: ToolVersion, *, approve: bool, reason: str = "", actor: Actor) -> ToolVersion:
    """Approving again changes nothing. Rejecting an approved version withdraws it."""
    actor.require(Permission.APPROVE_TOOLS, version.resource)
    alone = actor.require_second_person(version.author, version)
    epochs.advance()
    version.refresh_from_db(from_queryset=ToolVersion.objects.select_for_update(no_key=True))
    before, after = version.status, ToolVersion.Status.APPROVED if approve else ToolVersion.Status.REJECTED
    if before == after:
        return version
    if before == ToolVersion.Status.REJECTED:
        raise Conflict(_("This version was rejected. Its author can save a new one."))
    version.status, version.decided_by, version.decided_at = after, actor.member, timezone.now()
    version.save(update_fields=version.mutable)
    change = {"before": {"status": before}, "after": {"status": after}}
    record(actor, f"tool.{after}", version, **change, hash=version.hash, reason=reason, self_decided=alone)
    return version


@action
def disable_tool(tool: Tool, reason: str, *, actor: Actor) -> None:
    """No call to any of its versions starts after this, even one that is already approved."""
    actor.require(Permission.DISABLE, tool)
    if not reason.strip():
        raise Invalid.at("reason", _("Say why the tool is being disabled."))
    _switch(tool, mask(reason)[:500], actor)


@action
def enable_tool(tool: Tool, *, actor: Actor) -> None:
    actor.require(Permission.DISABLE, tool)
    _switch(tool, "", actor)


def _switch(tool: Tool, reason: str, actor: Actor) -> None:
    epochs.advance()
    before, tool.disabled_reason = tool.disabled_reason, reason
    tool.save(update_fields=["disabled_reason"])
    name = "tool.disabled" if reason else "tool.enabled"
    record(actor, name, tool, before={"disabled": before}, after={"disabled": reason})
