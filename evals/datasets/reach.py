"""The tools that a version can reach, its called agents included, and who decides to call each."""

import re
from dataclasses import dataclass, field

from agents.manifest import Manifest, manifest_of
from agents.models import AgentVersion
from agents.nodes import LlmNode, ToolNode
from runs.engine.recording import name_of
from tools.registry.spec import ToolSpec


@dataclass
class Reach:
    manifest: Manifest
    tools: dict[str, ToolSpec] = field(default_factory=dict)
    offered: set[str] = field(default_factory=set)  # to a model, which chooses
    wired: set[str] = field(default_factory=set)  # called by a flow, by design
    prompts: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, version: AgentVersion) -> "Reach":
        reach, ids = cls(manifest_of(version.tenant_id, version.pk)), [version.pk]
        for pk in ids:
            manifest = manifest_of(version.tenant_id, pk)
            ids += [each for _reference, each in sorted(manifest.agents.items()) if each not in ids]
            reach.tools = {name_of(name): tool.spec for name, tool in manifest.tools.items()} | reach.tools
            for node in manifest.nodes.values():
                if isinstance(node, LlmNode):
                    reach.offered |= set(map(name_of, node.tools))
                    reach.prompts.append(node.prompt)
                elif isinstance(node, ToolNode):
                    reach.wired.add(name_of(node.tool))
        reach.tools = dict(sorted(reach.tools.items()))
        return reach

    def chosen(self, *, writes: bool) -> list[str]:
        """Those that are called only if a model decides so."""
        return [name for name in sorted(self.offered - self.wired) if self.tools[name].writes == writes]

    def is_instructed(self, tool: str) -> bool:
        return any(re.search(rf"(?a)\b{re.escape(tool)}\b", prompt) for prompt in self.prompts)
