"""What a version may do that the live one may not, in words for whoever approves it."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from agents.manifest import Manifest, manifest_of
from agents.models import AgentVersion
from agents.nodes import ApprovalNode
from reins.core.specs import plain
from reins.core.ui.formats import money
from runs.models import Approval
from tenants.actors import Actor
from tenants.roles import Permission
from tools.registry.gateway import PinnedTool
from tools.registry.spec import ToolSpec
from tools.registry.tiers import LEVELS, Confirm


def _manifests(tenant_id: UUID, version_id: UUID) -> list[Manifest]:
    """With those of the agents that it calls."""
    ids = [version_id]
    for each in ids:
        ids += [called for called in manifest_of(tenant_id, each).agents.values() if called not in ids]
    return [manifest_of(tenant_id, each) for each in ids]


def _all(version: AgentVersion | None, part: str) -> dict[str, Any]:
    manifests = _manifests(version.tenant_id, version.pk) if version else []
    return {name: each for manifest in manifests for name, each in getattr(manifest, part).items()}


def _name(reference: str) -> str:
    return reference.partition("@")[0]


def _rank(level: Confirm | None) -> int:
    return LEVELS.index(level) if level else -1


def _ranks(spec: ToolSpec) -> list[int]:
    return [_rank(level) for level in (spec.confirmation, *(tier.confirm for tier in spec.tiers))]


def _admits_more(new: list[str], old: list[str]) -> bool:
    return not set(new) <= set(old)  # operators may always decide, so each name adds someone


def _asks_less(new: ToolSpec, old: ToolSpec) -> bool:
    """Conditions cannot be compared, so changed tiers count as looser unless none of them is."""
    if _admits_more(new.approvers, old.approvers):
        return True
    if new.tiers == old.tiers:
        return _rank(new.confirmation) < _rank(old.confirmation)
    return min(_ranks(new)) < max(_ranks(old))


def _is_same_tool(one: tuple[str, PinnedTool], other: tuple[str, PinnedTool]) -> bool:
    return _name(one[0]) == _name(other[0]) or one[1].spec.transport == other[1].spec.transport


def _approval_nodes(version: AgentVersion) -> dict[str, ApprovalNode]:
    return {
        f"{manifest.name}.{name}": node
        for manifest in _manifests(version.tenant_id, version.pk)
        for name, node in manifest.nodes.items()
        if isinstance(node, ApprovalNode)
    }


def loosened(version: AgentVersion, live: AgentVersion | None) -> Iterator[str]:
    if live is None:
        return
    before = _all(live, "tools")
    for new in _all(version, "tools").items():
        for old in before.items() if new[0] not in before else ():
            if _is_same_tool(new, old) and _asks_less(new[1].spec, old[1].spec):
                yield _("%(new)s may need less confirmation than %(old)s.") % {"new": new[0], "old": old[0]}
    steps = _approval_nodes(version)
    for name, was in _approval_nodes(live).items():
        now = steps.get(name)
        if now is None or _rank(now.approver) < _rank(was.approver) or _admits_more(now.approvers, was.approvers):
            yield _("The approval step %(name)s is gone or asks for less.") % {"name": name}


def gained(version: AgentVersion, live: AgentVersion | None, environment: str, actor: Actor) -> Iterator[str]:
    tools = _all(live, "tools")
    for reference, tool in sorted(_all(version, "tools").items()):
        if reference in tools:
            continue
        spec = tool.spec
        address = spec.address_in(environment) if actor.can(Permission.VIEW_TOOL) else _("its service")
        names = {"tool": reference, "address": address}
        if spec.writes:
            least = Approval.Confirm(LEVELS[min(_ranks(spec))]).label
            yield _("Writes with %(tool)s to %(address)s, confirmed by at least %(who)s.") % (names | {"who": least})
        else:
            yield _("Reads with %(tool)s from %(address)s.") % names
    for reference in sorted(_all(version, "models").keys() - _all(live, "models").keys()):
        yield _("Sends conversations to the model %(model)s.") % {"model": reference}
    for reference in sorted(_all(version, "agents").keys() - _all(live, "agents").keys()):
        yield _("Calls the agent %(agent)s.") % {"agent": reference}
    for name in sorted(_knowledge(version.document) - (_knowledge(live.document) if live else set())):
        yield _("Searches the knowledge base %(name)s.") % {"name": name}
    for reference in sorted(set(live.spec.guardrails if live else ()) - set(version.spec.guardrails)):
        yield _("Is no longer checked by the guardrail %(name)s.") % {"name": reference}
    if version.spec.memory and not (live and live.spec.memory):
        yield _("Remembers what people say from one conversation to the next.")
    if live and version.spec.budget.run_usd > live.spec.budget.run_usd:
        amounts = {"new": money(version.spec.budget.run_usd), "old": money(live.spec.budget.run_usd)}
        yield _("May spend %(new)s on a run, up from %(old)s.") % amounts


def _searchers(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The agent and those of its nodes that name knowledge bases."""
    holders = [document]
    for holder in holders:
        holders += (holder.get("flow") or holder).get("nodes", {}).values()
    return [holder for holder in holders if holder.get("knowledge")]


def _knowledge(document: dict[str, Any]) -> set[str]:
    return {_name(reference) for holder in _searchers(document) for reference in holder["knowledge"]}


def only_knowledge_changed(version: AgentVersion, live: AgentVersion) -> bool:
    """Other versions of the same knowledge bases. Adding a base is a new power."""
    documents = [plain(each.spec) for each in (version, live)]
    if documents[0] == documents[1]:
        return False
    for holder in (holder for document in documents for holder in _searchers(document)):
        holder["knowledge"] = [_name(reference) for reference in holder["knowledge"]]
    return bool(documents[0] == documents[1])
