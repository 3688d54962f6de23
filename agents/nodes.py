"""The nodes of a flow: a state machine, whose `parallel` and `for_each` states are DAGs."""

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from reins.core.specs import Reference, Spec
from tools.registry.tiers import Deadline

NodeName = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}\Z")]
Turns = Annotated[int, Meta(ge=1, le=200)]
Repeats = Annotated[int, Meta(ge=2, le=200)]
CacheSeconds = Annotated[int, Meta(ge=0, le=86_400)]
References = Annotated[list[Reference], Meta(max_length=128)]


class Node(Spec, tag_field="type", kw_only=True):
    given: dict[NodeName, Any] = field(default_factory=dict, name="with")
    input: dict[str, Any] | None = None  # the schema of `with`
    reads_secret: list[str] = []
    when: str | None = None
    needs: list[NodeName] = []
    optional: bool = False  # skipped when the budget is nearly used
    max_visits: Annotated[int, Meta(ge=1, le=1000)] | None = None
    next: NodeName | None = None  # with none, the node's output ends the run
    rejected: NodeName | None = None
    on_error: NodeName | None = None  # hold, fail, skip, or a node


class LlmNode(Node, tag="llm", kw_only=True):
    prompt: str = ""
    message: str | None = None  # by default, the run's input
    model: Reference | None = None
    fallbacks: References = []
    tools: References = []
    knowledge: Annotated[list[Reference], Meta(max_length=16)] = []
    max_turns: Turns | None = None
    max_repeats: Repeats | None = None
    cache_s: CacheSeconds | None = None
    output: dict[str, Any] | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] | None = None


class Compensation(Spec):
    tool: Reference
    arguments: dict[str, Any] = {}


class ToolNode(Node, tag="tool", kw_only=True):
    tool: Reference
    arguments: dict[str, Any] = {}
    compensate: Compensation | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] | None = None


class CodeNode(Node, tag="code", kw_only=True):
    code: Annotated[str, Meta(max_length=100_000)]
    output: dict[str, Any] | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=60)] | None = None


class RetrieveNode(Node, tag="retrieve", kw_only=True):
    knowledge: Annotated[list[Reference], Meta(min_length=1, max_length=16)]
    query: str
    top_k: Annotated[int, Meta(ge=1, le=50)] = 5


class ApprovalNode(Node, tag="approval", kw_only=True):
    message: str
    approver: Literal["requester", "operator", "two_operators"] = "operator"
    approvers: Annotated[list[str], Meta(max_length=50)] = []
    form: dict[str, Any] | None = None  # the schema of what the person fills in
    deadline: Deadline | None = None


class AgentNode(Node, tag="agent", kw_only=True):
    """The called agent's input is this node's `with`, or else the run's own."""

    agent: Reference


class Case(Spec):
    when: str
    next: NodeName


class BranchNode(Node, tag="branch", kw_only=True):
    cases: list[Case]
    otherwise: NodeName = field(name="else")


class EndNode(Node, tag="end", kw_only=True):
    output: dict[str, Any]


class Container(Node, kw_only=True):
    nodes: Annotated[dict[NodeName, "AnyNode"], Meta(min_length=1, max_length=100)]

    def order(self) -> list[str]:
        """Each node after those that it needs. Raises `graphlib.CycleError`."""
        sorter = TopologicalSorter({name: node.needs for name, node in self.nodes.items()})
        return [name for name in sorter.static_order() if name in self.nodes]


class ParallelNode(Container, tag="parallel", kw_only=True):
    pass


class ForEachNode(Container, tag="for_each", kw_only=True):
    items: Any
    concurrency: Annotated[int, Meta(ge=1, le=32)] = 4


AnyNode = (
    LlmNode
    | ToolNode
    | CodeNode
    | RetrieveNode
    | ApprovalNode
    | AgentNode
    | BranchNode
    | EndNode
    | ParallelNode
    | ForEachNode
)


class Flow(Spec):
    start: NodeName
    nodes: Annotated[dict[NodeName, AnyNode], Meta(max_length=500)]


def walk(nodes: Mapping[str, Node], path: str = "flow") -> Iterator[tuple[str, str, Node]]:
    """Every node at any depth, with its place in the document and its name."""
    for name, node in nodes.items():
        here = f"{path}.nodes.{name}"
        yield here, name, node
        if isinstance(node, Container):
            yield from walk(node.nodes, here)
