"""The Agent resource."""

from typing import Annotated, Any

from msgspec import Meta, field

from agents.budget import Budget
from agents.memory import MemoryPolicy
from agents.nodes import CacheSeconds, Flow, LlmNode, References, Repeats, Turns
from reins.core.specs import Reference, Spec

MESSAGE_INPUT = {
    "type": "object",
    "properties": {"message": {"type": "string", "minLength": 1}},
    "required": ["message"],
    "additionalProperties": False,
}
SIMPLE_NODE = "answer"


class AgentSpec(Spec):
    model: Reference = ""  # required where an llm node names none
    description: Annotated[str, Meta(max_length=500)] = ""
    examples: Annotated[list[Annotated[str, Meta(max_length=300)]], Meta(max_length=6)] = []  # offered in the chat
    prompt: str = ""
    fallbacks: References = []  # models to try when `model` fails
    tools: References = []
    knowledge: Annotated[list[Reference], Meta(max_length=16)] = []  # with a `flow`, for each llm node that names none
    guardrails: Annotated[list[Reference], Meta(max_length=16)] = []
    max_turns: Turns = 8
    max_repeats: Repeats = 3  # turns in a row with the same calls and the same results
    cache_s: CacheSeconds = 0  # how long an answer is reused for the same person and prompt
    history_tokens: Annotated[int, Meta(ge=0, le=1_000_000)] = 4000
    summarize_history: bool = False
    memory: MemoryPolicy | None = None
    budget: Budget = field(default_factory=Budget)
    input: dict[str, Any] | None = None
    output: dict[str, Any] | None = None
    flow: Flow | None = None

    @property
    def graph(self) -> Flow:
        """A simple agent is a flow with one node."""
        node = LlmNode(prompt=self.prompt, tools=self.tools, output=self.output)
        return self.flow or Flow(SIMPLE_NODE, {SIMPLE_NODE: node})

    def route(self, node: LlmNode) -> list[str]:
        """The models that a node tries, in order. The agent's fallbacks stand in for the agent's model only."""
        fallbacks = node.fallbacks or ([] if node.model else self.fallbacks)
        return list(dict.fromkeys([node.model or self.model, *fallbacks]))

    def knowledge_of(self, node: LlmNode) -> list[str]:
        return node.knowledge or self.knowledge

    def cache_seconds(self, node: LlmNode) -> int:
        return self.cache_s if node.cache_s is None else node.cache_s

    @property
    def secret_fields(self) -> set[str]:
        properties = (self.input or {}).get("properties", {})
        return {name for name, each in properties.items() if isinstance(each, dict) and each.get("secret")}
