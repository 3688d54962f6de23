"""An agent version with everything that it pins, compiled once per process."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from uuid import UUID

from agents.models import AgentVersion
from agents.nodes import AgentNode, ApprovalNode, CodeNode, Container, LlmNode, RetrieveNode, ToolNode, walk
from agents.spec import MESSAGE_INPUT
from reins.core.db.scope import briefly, tenant_scope
from reins.core.schemas import Schema
from reins.core.specs import canonical
from reins.core.templating import variables
from tools.guardrails.checks import Rule, rules_of
from tools.guardrails.models import GuardrailVersion
from tools.guardrails.spec import GuardrailSpec, Stage
from tools.knowledge.models import KnowledgeVersion
from tools.llm.models import ModelVersion
from tools.llm.pricing import price_of
from tools.llm.spec import ModelSpec, Price
from tools.registry.gateway import PinnedTool
from tools.registry.models import ToolVersion


@dataclass(frozen=True)
class PinnedModel:
    reference: str
    version_id: UUID
    spec: ModelSpec
    price: Price | None


class Manifest:
    def __init__(self, version: AgentVersion) -> None:
        self.name: str = version.resource.name
        self.agent_id: UUID = version.resource_id
        self.reference = str(version)
        self.hash = version.hash
        self.spec = spec = version.spec
        self.flow = spec.graph
        self.input_document: dict[str, Any] = spec.input or MESSAGE_INPUT
        self.input = Schema(self.input_document)
        self.output = Schema(spec.output) if spec.output else None
        self.secret_fields = spec.secret_fields
        self.models = {
            str(model): PinnedModel(str(model), model.pk, model.spec, price_of(model.spec))
            for model in ModelVersion.objects.filter(pk__in=version.pinned).select_related("resource")
        }
        self.tools = {
            str(tool): PinnedTool(tool)
            for tool in ToolVersion.objects.filter(pk__in=version.pinned).select_related("resource")
        }
        self.agents = {
            str(agent): agent.pk
            for agent in AgentVersion.objects.filter(pk__in=version.pinned).select_related("resource")
        }
        self.nodes = {name: node for _, name, node in walk(self.flow.nodes)}
        self.dag_order = {name: node.order() for name, node in self.nodes.items() if isinstance(node, Container)}
        self.node_inputs = {name: Schema(node.input) for name, node in self.nodes.items() if node.input}
        self.node_outputs = {name: Schema(each) for name in self.nodes if (each := self.output_document(name))}
        documents = canonical([spec, *(tool.spec for tool in self.tools.values())])
        self.marks_sensitive = b'"sensitive":true' in documents or b'"secret":true' in documents
        self._pin_knowledge(version)
        self._pin_guardrails(version)
        self.marks_sensitive |= self.draws_on_knowledge or bool(self.guardrails)

    def _pin_knowledge(self, version: AgentVersion) -> None:
        pinned = KnowledgeVersion.objects.filter(pk__in=version.pinned).select_related("resource")
        self.knowledge = {str(each): each.pk for each in pinned}
        self.retrieves = {name for name, node in self.nodes.items() if isinstance(node, RetrieveNode)}
        asking = {name: node for name, node in self.nodes.items() if isinstance(node, LlmNode)}
        self.prompts = tuple(node.prompt for node in asking.values())
        self.reads = {name: variables([node.prompt, node.message, node.given]) for name, node in asking.items()}
        self.citing = {
            name for name, node in asking.items() if self.spec.knowledge_of(node) or self.reads[name] & self.retrieves
        }
        self.knowing_agents: set[str] = {
            name
            for name, node in self.nodes.items()
            if isinstance(node, AgentNode)
            and manifest_of(version.tenant_id, self.agents[node.agent]).draws_on_knowledge
        }
        self.draws_on_knowledge: bool = bool(self.knowledge or self.knowing_agents)

    def _pin_guardrails(self, version: AgentVersion) -> None:
        pinned = GuardrailVersion.objects.filter(pk__in=version.pinned).select_related("resource")
        specs = {str(each): each.spec for each in pinned}
        self.guardrails: dict[str, GuardrailSpec] = {name: specs[name] for name in self.spec.guardrails}
        self.rules: dict[Stage, list[Rule]] = {}  # only for the stages that have any
        for reference, spec in self.guardrails.items():
            for rule in rules_of(reference, spec):
                for stage in set(rule.check.at):
                    self.rules.setdefault(stage, []).append(rule)
        self.checks_output = any(rule.check.action != "flag" for rule in self.rules.get("output", ()))

    def output_document(self, name: str) -> dict[str, Any] | None:
        """The schema of a node's output."""
        node = self.nodes.get(name)
        if isinstance(node, ToolNode):
            return self.tools[node.tool].spec.output
        if isinstance(node, ApprovalNode):
            return node.form
        return node.output if isinstance(node, LlmNode | CodeNode) else None

    def readable(self, given: dict[str, Any]) -> dict[str, Any]:
        """The part of a run's input that a model may see."""
        return {name: value for name, value in given.items() if name not in self.secret_fields}


@lru_cache(maxsize=4096)
def manifest_of(tenant_id: UUID, version_id: UUID) -> Manifest:
    """Safe to keep for good, since versions never change."""
    with briefly(), tenant_scope(tenant_id):
        return Manifest(AgentVersion.objects.select_related("resource").get(pk=version_id))
