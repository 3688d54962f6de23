"""Who may use a tool: within its tenant, and through subscriptions beyond it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.apps import apps
from django.utils.translation import gettext as _

from reins.core.db.scope import rows
from reins.core.errors import Conflict, Invalid, NotFound
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.resources.actions import Saved, read, save_version
from tenants.roles import Permission
from tools.registry.actions import require_owner
from tools.registry.models import Tool, ToolVersion
from tools.registry.switches import advance_with_subscribers

Visibility = Tool.Visibility
LISTED = 200


@dataclass(frozen=True)
class Offer:
    """An approved version of another tenant's public tool."""

    id: UUID
    tool_id: UUID
    publisher: str
    name: str
    number: int
    document: dict[str, Any]


def catalogue(search: str = "", *, actor: Actor) -> list[Offer]:
    """The newest version of each tool on offer."""
    actor.require(Permission.VIEW_TOOL)
    sql = """SELECT DISTINCT ON (name, tool_id) * FROM reins_published(NULL)
             WHERE strpos(lower(name || ' ' || publisher), lower(%s)) > 0
             ORDER BY name, tool_id, number DESC LIMIT %s"""
    return [Offer(*row) for row in rows(sql, [search.replace("\0", ""), LISTED])]


def _check(tool: Tool, visibility: str, agents: list[str]) -> None:
    if visibility == Visibility.PROJECT and tool.project_id is None:
        raise Invalid.at("visibility", _("This tool is in no project. Give it a `project` first."))
    if visibility == Visibility.PUBLIC and tool.origin:
        raise Invalid.at("visibility", _("Only its publisher can offer this tool to other tenants."))
    if visibility == Visibility.PUBLIC and tool.newest.spec.email:
        raise Invalid.at("visibility", _("An email tool sends as this tenant, so it cannot be public."))
    if agents and visibility != Visibility.PRIVATE:
        raise Invalid.at("agents", _("Agents are named only for a private tool."))
    known = apps.get_model("agents.Agent").objects.filter(name__in=agents).values_list("name", flat=True)
    if unknown := set(agents) - set(known):
        raise Invalid.at("agents", _("There is no agent named %(name)s.") % {"name": min(unknown)})


@action
def set_visibility(tool: Tool, visibility: str, agents: Sequence[str] = (), *, actor: Actor) -> None:
    actor.require(Permission.EDIT_TOOL, tool)
    advance_with_subscribers(tool, actor)
    tool.refresh_from_db(fields=["visibility", "agents"])
    if Visibility.PUBLIC in (visibility, tool.visibility):
        require_owner(actor, tool, _("Only an owner can publish a tool or withdraw it."))
    before = {"visibility": tool.visibility, "agents": tool.agents}
    tool.visibility, tool.agents = visibility, sorted(set(agents))
    _check(tool, visibility, tool.agents)
    tool.save(update_fields=["visibility", "agents"])
    record(actor, "tool.visibility_set", tool, before=before, after={"visibility": visibility, "agents": tool.agents})


@action
def subscribe(version_id: UUID, *, name: str = "", secret: str = "", client_id: str = "", actor: Actor) -> Saved:
    """Copy an offered version. It awaits approval here like any other, and is called with this tenant's secret."""
    actor.require(Permission.EDIT_TOOL)
    found = rows("SELECT * FROM reins_published(%s)", [version_id])
    if not found:
        raise NotFound.at("version_id", _("No such version is on offer."))
    offer = Offer(*found[0])
    document: dict[str, Any] = offer.document | {"name": name or offer.name, "owner": offer.publisher}
    own = {key: value for key, value in (("secret", secret), ("client_id", client_id)) if value}
    if "auth" in document:
        document["auth"] |= own
    elif own:
        raise Invalid.at("secret", _("This tool takes no credential."))
    header, spec = read(document, ToolVersion)
    if problems := list(spec.problems()):
        raise Invalid(*(type(each)(each.field.removeprefix("auth."), each.message) for each in problems))
    source = {"origin": offer.tool_id, "publisher": offer.publisher}
    tool, created = Tool.objects.get_or_create(name=header.name, defaults=source)
    if tool.origin != offer.tool_id:
        raise Conflict(_("You have another tool named %(name)s. Choose a different name.") % {"name": header.name})
    # The origin counts towards the hash, since two versions can differ only in what is not published.
    pin = ToolVersion(hash=offer.id.hex)
    saved = save_version(Tool, header, spec, pins=[pin], actor=actor, origin=offer.id)
    if saved.result != "unchanged":
        record(actor, "tool.subscribed", saved.version, publisher=offer.publisher, offer=f"{offer.name}@{offer.number}")
    return Saved(saved.version, "created") if created else saved
