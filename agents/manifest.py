"""An agent version with everything that it pins, compiled once per process."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from uuid import UUID

from agents.models import AgentVersion
from agents.spec import MESSAGE_INPUT
from reins.core.db.scope import briefly, tenant_scope
from reins.core.schemas import Schema
from reins.core.specs import canonical
from tools.llm.models import ModelVersion
from tools.llm.pricing import price_of
from tools.llm.spec import ModelSpec, Price
from tools.registry.gateway import HttpTool
from tools.registry.models import ToolVersion


@dataclass(frozen=True)
class PinnedModel:
    reference: str
    spec: ModelSpec
    price: Price | None


class Manifest:
    def __init__(self, version: AgentVersion) -> None:
        self.reference = str(version)
        self.hash = version.hash
        self.spec = spec = version.spec
        self.flow = spec.graph
        self.input_document: dict[str, Any] = spec.input or MESSAGE_INPUT
        self.input = Schema(self.input_document)
        self.output = Schema(spec.output) if spec.output else None
        self.node_outputs = {name: Schema(node.output) for name, node in spec.llm_nodes.items() if node.output}
        properties = self.input_document.get("properties", {})
        self.secret_fields = {
            name for name, each in properties.items() if isinstance(each, dict) and each.get("secret")
        }
        self.models = {
            str(model): PinnedModel(str(model), model.spec, price_of(model.spec))
            for model in ModelVersion.objects.filter(pk__in=version.pinned).select_related("resource")
        }
        self.tools = {
            str(tool): HttpTool(tool)
            for tool in ToolVersion.objects.filter(pk__in=version.pinned).select_related("resource")
        }
        documents = canonical([spec, *(tool.spec for tool in self.tools.values())])
        self.marks_sensitive = b'"sensitive":true' in documents or b'"secret":true' in documents

    def readable(self, given: dict[str, Any]) -> dict[str, Any]:
        """The part of a run's input that a model may see."""
        return {name: value for name, value in given.items() if name not in self.secret_fields}


@lru_cache(maxsize=4096)
def manifest_of(tenant_id: UUID, version_id: UUID) -> Manifest:
    """Safe to keep for good, since versions never change."""
    with briefly(), tenant_scope(tenant_id):
        return Manifest(AgentVersion.objects.select_related("resource").get(pk=version_id))
