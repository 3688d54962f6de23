"""What an llm node can be given beside its prompt and tools. The aids themselves are listed in `runs.nodes.llm`."""

from typing import Any

from agents.nodes import LlmNode
from reins.core.schemas import Schema
from runs.engine.state import Step
from runs.engine.use import Use
from runs.nodes.place import Place
from tools.llm.messages import ToolOffer


class BuiltIn:
    def __init__(self, name: str, description: str, input: dict[str, Any]) -> None:
        self.name, self.offer, self.schema = name, ToolOffer(name, description, input), Schema(input)


class Aid:
    """Like all deciding, each method may be called any number of times, and may raise `Fault`."""

    def applies(self, place: Place, node: LlmNode) -> bool:
        """Asked at every step of every llm node, so it must be cheap."""
        raise NotImplementedError

    def prepare(self, place: Place, node: LlmNode, message: str) -> bool:
        """Before the node's first model call. False means wait, for work started in `aside(place, ...)`."""
        return True

    def instructions(self, place: Place, node: LlmNode) -> str:
        """Follows the system prompt. Keep it the same from run to run, for the providers' prefix caches."""
        return ""

    def context(self, place: Place, node: LlmNode) -> str:
        """Stands before the user's message, and is no part of later runs' history. See `runs.engine.untrusted`."""
        return ""

    def tools(self, place: Place, node: LlmNode) -> list[BuiltIn]:
        """A pinned tool of the same name takes the place of one."""
        return []

    def answer(self, place: Place, node: LlmNode, use: Use) -> str | None:
        """For `use.tool`, whose arguments fit its schema. None means wait, and `Invalid` is told to the model."""
        raise NotImplementedError


def aside(place: Place, name: str) -> Step:
    """A step for work, or a question, beside the node's own. A node that is tried again gets fresh ones."""
    return place.plan.state.peek(f"{place.key}/~{name}.{place.step.chat.reopenings}", place.name)
