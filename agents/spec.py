"""The Agent resource."""

from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, field

from reins.core.specs import Reference, Spec

NodeName = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}\Z")]
Turns = Annotated[int, Meta(ge=1, le=200)]
Tools = Annotated[list[Reference], Meta(max_length=128)]

MESSAGE_INPUT = {
    "type": "object",
    "properties": {"message": {"type": "string", "minLength": 1}},
    "required": ["message"],
    "additionalProperties": False,
}
SIMPLE_NODE = "answer"


class Node(Spec, tag_field="type"):
    pass


class LlmNode(Node, tag="llm"):
    prompt: str = ""
    message: str | None = None  # by default, the run's input
    model: Reference | None = None
    tools: Tools = []
    max_turns: Turns | None = None
    output: dict[str, Any] | None = None
    next: NodeName | None = None  # with none, this node's output ends the run


class EndNode(Node, tag="end"):
    output: dict[str, Any]


class Flow(Spec):
    start: NodeName
    nodes: Annotated[dict[NodeName, LlmNode | EndNode], Meta(max_length=500)]


class Budget(Spec):
    run_usd: Decimal = Decimal(1)
    run_tokens: Annotated[int, Meta(ge=1, le=10**12)] | None = None

    def __post_init__(self) -> None:
        if not (self.run_usd.is_finite() and 0 <= self.run_usd <= 100_000):
            raise ValueError("`run_usd` must be between 0 and 100000")
        self.run_usd = Decimal(f"{self.run_usd.normalize():f}")


class AgentSpec(Spec):
    model: Reference
    description: Annotated[str, Meta(max_length=500)] = ""
    examples: Annotated[list[Annotated[str, Meta(max_length=300)]], Meta(max_length=6)] = []  # offered in the chat
    prompt: str = ""
    tools: Tools = []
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
    def llm_nodes(self) -> dict[str, LlmNode]:
        return {name: node for name, node in self.graph.nodes.items() if isinstance(node, LlmNode)}

    def path(self, node: str, name: str) -> str:
        """Where a node's field stands in the document."""
        return f"flow.nodes.{node}.{name}" if self.flow else name
