"""From what a server lists to Tool documents."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from reins.core.http import Abort
from reins.core.specs import Spec, content_hash, parse, plain
from tenants.actors import Actor
from tenants.resources.actions import require_editor
from tenants.support import egress
from tools.credentials.presenting import Credential, present
from tools.credentials.spec import Auth
from tools.mcp.client import Client, Listing
from tools.mcp.drift import definition_of
from tools.registry.models import Tool, ToolVersion
from tools.registry.spec import ToolSpec
from tools.registry.transports.base import Caller, Line, Url, url_problems, with_query

SECONDS = 20


class Server(Spec):
    url: Url
    auth: Auth | None = None
    environment: Literal["dev", "test"] = "dev"  # whose secret is used to look; builders work in these
    prefix: str = ""
    project: str | None = None


@dataclass(frozen=True)
class Candidate:
    tool: str
    name: str
    document: dict[str, Any]
    hint: str  # the effect that the server claims, which decides nothing
    exists: bool
    problem: str


def read_server(data: dict[str, Any], actor: Actor) -> Server:
    require_editor(Tool, "", data.get("project"), actor)
    server = parse(data, Server)
    if problems := [*url_problems("url", server.url), *(server.auth.problems() if server.auth else ())]:
        raise Invalid(*problems)
    return server


def fetch(server: Server, actor: Actor) -> Listing:
    """Call outside any transaction."""
    tenant = actor.tenant
    caller = Caller.outside_runs(tenant.pk, tenant.epoch, server.environment, actor.member.pk if actor.member else None)
    line = Line(caller, SECONDS, Abort(), egress.allowed(tenant.pk, tenant.epoch))

    def listing(credential: Credential) -> Listing:
        return Client(with_query(server.url, credential.query), credential.headers, line).listing(max_age=0)

    return present(server.auth, server.auth.secret if server.auth else None, server.url, line, listing)


def _described(definition: dict[str, Any]) -> dict[str, Any]:
    description = str(definition.get("description") or "").strip() or definition.get("title") or definition["name"]
    return {
        "description": str(description)[:4000],
        "input": definition.get("inputSchema") or {"type": "object", "properties": {}},
        "output": definition.get("outputSchema"),
    }


def repinned(document: dict[str, Any], definition: dict[str, Any], version: str | None) -> dict[str, Any]:
    """What the builder has rewritten or added stays, and the rest follows the server."""
    old, new = _described(document["mcp"]["definition"]), _described(definition)
    followed = {name: value for name, value in new.items() if document.get(name) == old[name]}
    mcp = {**document["mcp"], "definition": definition, "server_version": version}
    return {**document, **followed, "mcp": mcp, "compatible": False}


def _valid(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")


def _hint(definition: dict[str, Any]) -> str:
    hints = definition["annotations"] if isinstance(definition.get("annotations"), dict) else {}
    return "read" if hints.get("readOnlyHint") is True else "dangerous" if hints.get("destructiveHint") is True else ""


def _problem(document: dict[str, Any]) -> str:
    try:
        return "; ".join(map(str, parse(document, ToolSpec).problems()))
    except Invalid as error:
        return str(error)


def candidates(server: Server, listing: Listing, actor: Actor) -> list[Candidate]:
    plain_names = {tool: _valid(f"{server.prefix}_{tool}" if server.prefix else tool) for tool in listing.tools}
    uses = Counter(plain_names.values())
    taken = set(Tool.objects.values_list("name", flat=True))
    newest = ToolVersion.objects.visible_to(actor).order_by("resource", "-number").distinct("resource")
    ours = {
        document["mcp"]["tool"]: (name, document)
        for name, document in newest.values_list("resource__name", "document")
        if (document.get("mcp") or {}).get("url") == server.url
    }
    found = []
    for tool, listed in listing.tools.items():
        name, definition = plain_names[tool], definition_of(listed)
        if tool in ours:
            name, document = ours[tool][0], repinned(ours[tool][1], definition, listing.version)
        else:
            # Saving under a name that is taken would make this a new version of someone else's tool.
            if not 0 < len(name) <= 64 or name in taken or (uses[name] > 1 and name != tool):
                name = f"{name[:55] or 'tool'}_{content_hash([server.url, tool])[:8]}"
            mcp = {"url": server.url, "tool": tool, "definition": definition, "server_version": listing.version}
            document = {**_described(definition), "mcp": mcp}
        if server.auth:
            document["auth"] = plain(server.auth)
        found.append(Candidate(tool, name, document, _hint(definition), tool in ours, _problem(document)))
    return found


def documents(server: Server, found: list[Candidate], picks: dict[str, str | None]) -> list[dict[str, Any]]:
    """`picks` gives each tool's effect. With None, a new tool is a write and an existing one stays as it is."""
    by_tool = {each.tool: each for each in found}
    if not picks:
        raise Invalid.at("tools", _("Pick at least one tool."))
    chosen = []
    for tool, effect in picks.items():
        if (each := by_tool.get(tool)) is None:
            raise Invalid.at("tools", _("The server does not list %(tool)s.") % {"tool": tool[:100]})
        head = {"kind": "Tool", "name": each.name, "project": None if each.exists else server.project}
        chosen.append({**head, **each.document, **({"effect": effect} if effect else {})})
    return chosen
