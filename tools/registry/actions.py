from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Denied, Invalid, Problem
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.resources.actions import Saved, read, require_editor, save_version
from tenants.roles import Permission
from tools.registry.changes import compare
from tools.registry.models import Tool, ToolVersion
from tools.registry.switches import advance_with_subscribers


@action
def save_tool(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Saved:
    require_editor(Tool, document.get("name"), document.get("project"), actor)
    header, spec = read(document, ToolVersion)
    if problems := list(spec.problems()):
        raise Invalid(*problems)
    saved = save_version(Tool, header, spec, based_on=based_on, actor=actor)
    version: Any = saved.version
    # Checked once the tool is locked. A refusal takes the new version back with it.
    if version.resource.origin:
        raise Invalid.at("name", _("This is a subscription, which only its publisher can change."))
    if spec.compatible and saved.result != "unchanged" and (before := version.predecessor):
        lead = _("It cannot stand in for %(version)s.") % {"version": before}
        broken = [Problem("compatible", f"{lead} {each}") for each in compare(before.spec, spec) if each.breaking]
        if broken:
            raise Invalid(*broken[:100])
    return saved


@action
def decide_version(version: ToolVersion, *, approve: bool, reason: str = "", actor: Actor) -> ToolVersion:
    """Approving again changes nothing. Rejecting an approved version withdraws it."""
    actor.require(Permission.APPROVE_TOOLS, version.resource)
    alone = actor.require_second_person(version.author, version)
    advance_with_subscribers(version, actor)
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


def require_owner(actor: Actor, tool: Tool, message: str) -> None:
    # No other role, and no service account, holds this permission.
    if not actor.can(Permission.MANAGE_MEMBERS):
        raise Denied(message, subject=tool)


@action
def set_dangerous_enabled(tool: Tool, *, enabled: bool, actor: Actor) -> None:
    """Whether its dangerous versions may be called. Each still needs approval, and each call two operators."""
    require_owner(actor, tool, _("Only an owner can enable or disable a dangerous tool."))
    epochs.advance()
    before, tool.dangerous_enabled = tool.dangerous_enabled, enabled
    tool.save(update_fields=["dangerous_enabled"])
    record(actor, "tool.dangerous_set", tool, before={"enabled": before}, after={"enabled": enabled})
