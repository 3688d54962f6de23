from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Invalid
from reins.core.specs import plain
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Project
from tenants.resources.actions import read
from tenants.roles import Permission
from tools.imports.drafts import Draft, Drafter
from tools.imports.naming import tool_names
from tools.imports.servers import NoHost, check_base_url
from tools.imports.source import Node, Operation, Source, Unsupported, mapping, shortened
from tools.registry.actions import save_tool
from tools.registry.models import ToolVersion
from tools.registry.transports.base import PLACEHOLDER

_EFFECTS = ("read", "write", "dangerous")


@dataclass(frozen=True)
class Imported:
    name: str
    operation: str
    result: str
    version_id: UUID | None  # in a dry run, only if it is unchanged
    description: str
    effect: str
    url: str
    input: Node
    notes: list[str]


@dataclass(frozen=True)
class Skipped:
    operation: str
    reason: str


@dataclass(frozen=True)
class Report:
    title: str
    tools: list[Imported] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def _chosen(named: list[tuple[Operation, str]], choices: Sequence[str]) -> list[tuple[Operation, str]]:
    known = {key for operation, name in named for key in (str(operation), operation.id, name)}
    lines = [line.strip() for choice in choices for line in choice.splitlines()]
    wanted = {each.strip() for line in lines for each in ([line] if line in known else line.split(","))} - {""}
    if unknown := wanted - known:
        raise Invalid.at("operations", _("The document has no operation %(name)s.") % {"name": min(unknown)[:200]})
    return [(each, name) for each, name in named if not wanted or wanted & {str(each), each.id, name}]


def _endpoint(document: Node) -> tuple[object, str]:
    http = mapping(document.get("http"))
    return http.get("method"), PLACEHOLDER.sub("{}", http.get("url", ""))


def _following(draft: Draft, current: ToolVersion, *, replace: bool, actor: Actor) -> Node:
    """The draft as the next version of the tool that has its name. What people added to that tool is kept."""
    new, old = draft.document, current.document
    is_moved = _endpoint(new) != _endpoint(old)
    origins = {each["description"].rpartition("\n")[2] for each in (new, old)}
    is_same = "http" in old and (not is_moved or len(origins) == 1)
    if not actor.can(Permission.EDIT_TOOL, current.resource) or not (is_same or replace):
        raise Unsupported(_("A different tool is already named %(name)s. Import it with a prefix.") % new)
    if not is_same:
        draft.notes.append(_("It replaces a different tool of this name."))
        return new
    if is_moved:
        draft.notes.append(_("Its address changes from %(url)s.") % old["http"])
    kept = {key: value for key, value in old.items() if key not in ("compatible", "output")}
    merged = kept | new | {"effect": max(new["effect"], old.get("effect", "write"), key=_EFFECTS.index)}
    merged["http"] = new["http"] | {"headers": new["http"]["headers"] | old["http"].get("headers", {})}
    if "auth" in old and old["auth"].get("secret") == mapping(new.get("auth")).get("secret"):
        merged["auth"] = old["auth"]
    return merged


def _foreseen(document: Node, current: ToolVersion | None) -> tuple[str, UUID | None]:
    """What saving would do, with its checks but none of its queries."""
    spec = read(document, ToolVersion)[1]
    if problems := list(spec.problems()):
        raise Invalid(*problems)
    if current is None:
        return "created", None
    return ("unchanged", current.pk) if plain(spec) == current.document else ("updated", None)


@action
def import_tools(
    data: bytes,
    *,
    base_url: str = "",
    secret: str = "",
    prefix: str = "",
    project: str = "",
    operations: Sequence[str] = (),
    replace: bool = False,
    dry_run: bool = False,
    actor: Actor,
) -> Report:
    """Each operation is judged by itself. With no `operations`, all are imported."""
    place = Project.objects.filter(name=project).first() if project else None
    actor.require(Permission.EDIT_TOOL, place)
    if project and place is None:
        raise Invalid.at("project", _("There is no project named %(name)s.") % {"name": project})
    if base_url:
        check_base_url(base_url)
    source = Source(data)
    found = source.operations()
    chosen = _chosen(list(zip(found, tool_names(found, prefix), strict=True)), operations)
    # All are drafted first, so that a document past a limit is refused before anything is written.
    drafter = Drafter(source, base_url=base_url, secret=secret)
    drafts: list[tuple[Operation, Draft]] = []
    faults: list[tuple[Operation, Exception]] = []
    for operation, name in sorted(chosen, key=lambda pair: pair[1]):  # the order in which `apply` takes its locks
        try:
            drafts.append((operation, drafter.draft(operation, name)))
        except Unsupported as error:
            faults.append((operation, error))
    if not drafts and (hostless := [error for _operation, error in faults if isinstance(error, NoHost)]):
        raise Invalid.at("base_url", str(hostless[0]))

    versions = ToolVersion.objects.filter(resource__name__in=[name for _operation, name in chosen])
    newest = versions.select_related("resource").order_by("resource_id", "-number").distinct("resource_id")
    existing = {version.resource.name: version for version in newest}
    report = Report(source.title)
    for operation, draft in drafts:
        document: dict[str, Any] = draft.document
        name, current = document["name"], existing.get(document["name"])
        try:
            if current:
                document = _following(draft, current, replace=replace, actor=actor)
            elif project:
                document = document | {"project": project}
            if dry_run:
                result, version_id = _foreseen(document, current)
            else:
                saved = save_tool(document, based_on=current.number if current else 0, actor=actor)
                result, version_id = saved.result, saved.version.pk
        except (Unsupported, Invalid, Conflict) as error:
            faults.append((operation, error))
            continue
        shown = document["description"], document["effect"], document["http"]["url"], document["input"]
        report.tools.append(Imported(name, str(operation), result, version_id, *shown, draft.notes))

    position = {str(operation): index for index, operation in enumerate(found)}
    report.skipped.extend(Skipped(str(operation), shortened(str(error), 500)) for operation, error in faults)
    report.tools.sort(key=lambda each: position[each.operation])
    report.skipped.sort(key=lambda each: position[each.operation])
    if not dry_run:
        record(actor, "tool.imported", None, title=source.title, tools=len(report.tools), skipped=len(report.skipped))
    return report
