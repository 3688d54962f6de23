"""Where a node is being visited, and what it can read there."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import msgspec

from agents.nodes import Node
from reins.core.documents import load_json
from reins.core.errors import Invalid
from reins.core.templating import fill
from runs.engine.plan import Fault, Plan
from runs.engine.state import Step

MOST_BYTES = 4_000_000


def bounded(value: Any, what: str) -> Any:
    """What templates built, as data that can be stored."""
    encoded = msgspec.json.encode(value)
    if len(encoded) > MOST_BYTES:
        raise Fault("agent", "invalid", f"`{what}` may be at most 4 MB.")
    try:
        return load_json(encoded)
    except Invalid as error:
        raise Fault("agent", "invalid", f"`{what}` cannot be stored: {error}") from None


class Result(NamedTuple):
    output: dict[str, Any] | None
    how: Literal["done", "skipped", "rejected", "failed"] = "done"
    next: str | None = None  # in place of the node's own


@dataclass
class Place:
    plan: Plan
    key: str
    name: str
    node: Node
    around: tuple[Node, ...] = ()  # the parallel and for-each nodes that it is in, outermost first
    halted: bool = False  # one of them is about to end the run
    scopes: tuple[str, ...] = ("",)  # whose outputs it sees: everyone's, then those of each for-each item around it
    loop: dict[str, Any] = field(default_factory=dict)  # `item` and `index`

    @property
    def inner(self) -> bool:
        """If so, `needs` takes the place of `next`."""
        return bool(self.around)

    @cached_property
    def step(self) -> Step:
        return self.plan.state.peek(self.key, self.name)

    def outer_context(self) -> dict[str, Any]:
        state = self.plan.state
        given = state.started.input
        context = {"input": self.plan.manifest.readable(given), "sent": {}, **self.loop}
        for scope in self.scopes:
            context |= state.outputs[scope]
            context["sent"] |= state.sent[scope]
        if self.node.reads_secret:
            context["secret"] = {name: given.get(name) for name in self.node.reads_secret}
        return context

    @cached_property
    def given(self) -> dict[str, Any]:
        """The node's `with`, which no other node sees."""
        values: dict[str, Any] = {}
        if self.node.given:
            values = bounded(fill(self.node.given, self.outer_context()), "with")
        schema = self.plan.manifest.node_inputs.get(self.name)
        if schema and (problems := schema.problems(values)):
            raise Fault("agent", "denied", f"Its input is missing or wrong: {'; '.join(map(str, problems))}")
        return values

    @cached_property
    def context(self) -> dict[str, Any]:
        return self.outer_context() | self.given
