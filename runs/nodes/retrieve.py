"""The retrieve node: evidence from the knowledge that the agent pins."""

from agents.nodes import RetrieveNode
from runs.engine.plan import Fault
from runs.nodes.place import Place, Result


def advance(place: Place, node: RetrieveNode) -> Result | None:
    raise Fault("knowledge", "configuration", "Knowledge bases are not available.")
