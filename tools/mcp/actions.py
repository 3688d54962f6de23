from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.errors import Conflict
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.resources.actions import Saved
from tenants.roles import Permission
from tools.mcp.models import Drift
from tools.mcp.servers import repinned
from tools.registry.actions import save_tool


@action
def decide_drift(drift: Drift, *, accept: bool, actor: Actor) -> Drift:
    """Accepting admits exactly what was found. After dismissing, calls resume only if the service is as pinned."""
    actor.require(Permission.APPROVE_TOOLS, drift.version.resource)
    epochs.advance()
    drift.refresh_from_db(from_queryset=Drift.objects.select_for_update(no_key=True))
    if drift.state != Drift.State.OPEN:
        raise Conflict(_("This has been decided already."))
    if accept and drift.is_removal:
        raise Conflict(_("The tool is gone, so there is nothing to accept. Dismiss this once it is back."))
    drift.state = Drift.State.ACCEPTED if accept else Drift.State.DISMISSED
    drift.decided_by, drift.decided_at = actor.member, timezone.now()
    drift.save(update_fields=["state", "decided_by", "decided_at"])
    record(actor, f"tool.drift_{drift.state}", drift.version, service=drift.audience, hash=drift.hash)
    return drift


@action
def pin_anew(drift: Drift, *, actor: Actor) -> Saved:
    """A new version that pins what was found, to be approved like any other."""
    tool = drift.version.resource
    actor.require(Permission.EDIT_TOOL, tool)
    document, found = tool.newest.document, drift.found
    if drift.is_removal:
        raise Conflict(_("The tool is gone, so there is nothing to pin."))
    if "definition" in found and document.get("mcp"):
        document = repinned(document, found["definition"], found["version"])
    elif "definition" not in found and document.get("remote_version"):
        document = {**document, "remote_version": {**document["remote_version"], "expected": found["version"]}}
    else:
        raise Conflict(_("The tool's newest version is reached in another way."))
    return save_tool({**document, "name": tool.name}, actor=actor)
