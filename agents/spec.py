"""The Agent resource."""

from typing import Annotated, Any

from msgspec import Meta, field

from agents.budget import Budget
from agents.nodes import Flow, LlmNode, References, Turns
from reins.core.specs import Reference, Spec

MESSAGE_INPUT = {
    "type": "object",
    "properties": {"message": {"type": "string", "minLength": 1}},
    "required": ["message"],
    "additionalProperties": False,
}
SIMPLE_NODE = "answer"


class AgentSpec(Spec):
    model: Reference
    description: Annotated[str, Meta(max_length=500)] = ""
    examples: Annotated[list[Annotated[str, Meta(max_length=300)]], Meta(max_length=6)] = []  # offered in the chat
    prompt: str = ""
    fallbacks: References = []  # models to try when `model` fails
    tools: References = []
    max_turns: Turns = 8
    history_tokens: Annotated[int, Meta(ge=0, le=1_000_000)] = 4000
    budget: Budget = field(default_factory=Budget)
    input: dict[str, Any] | None = None
    output: dict[str, Any] | None = None
    flow: Flow | None = None

    @property
    def graph(self) -> Flow:
        """A simple agent is a flow with one node."""
        node = LlmNode(prompt=self.prompt, tools=self.tools, output=self.output)
        return self.flow or Flow(SIMPLE_NODE, {SIMPLE_NODE: node})

    @property
    def secret_fields(self) -> set[str]:
        properties = (self.input or {}).get("properties", {})
        return {name for name, each in properties.items() if isinstance(each, dict) and each.get("secret")}
