"""What a rehearsal does in place of the real thing. It travels in `RunStarted.rehearsal`, also to called agents.

Whatever the script says, a write is never sent and no person is asked. The first of these answers a call:

    model     a fault; the source's reply, unless `model` is live or the run has diverged; the live model
    tool      a fault; `results`; the source's result for the same tool and arguments; then, for a write, a plausible
              result made from its output schema, and for a read, the live tool or a refusal, as `reads` says
    search    a fault; the source's result; the live index or a refusal, as `reads` says
    code      a fault; the sandbox
    approval  `answers`; the source's decision; `approve`

A test case:   Script(results=[Given("lookup_order", {"status": "lost"})], faults=[Injected("timeout", tool="pay")])
A shadow run:  Script(source=run.pk, reads="live")
A replay:      Script(source=run.pk, model="recorded")
"""

from typing import Any, Literal
from uuid import UUID

from msgspec import Struct

FaultName = Literal["timeout", "failure", "garbage"]


class Given(Struct, frozen=True):
    """A tool's result, for every call that has at least these arguments."""

    tool: str  # its name, without a version
    result: Any
    arguments: dict[str, Any] = {}
    status: int = 200


class Answer(Struct, frozen=True):
    """The decision on an approval node, or on the calls to a tool."""

    to: str  # the node's or tool's name
    approve: bool = True
    values: dict[str, Any] | None = None  # for a form, which otherwise gets plausible ones


class Injected(Struct, frozen=True):
    """`node` strikes what that node of the rehearsed agent itself calls. `tool` strikes it in called agents too."""

    kind: FaultName
    node: str = ""
    tool: str = ""
    always: bool = False  # or only the first attempt in each run


class Script(Struct, frozen=True, kw_only=True, omit_defaults=True):
    source: UUID | None = None  # the run whose recordings are used
    masked: bool = False  # use them masked, and leave out the source's conversation
    model: Literal["live", "recorded"] = "live"  # recorded also compares the run with its source
    from_seq: int = 0  # before this event of the source, recordings are used without comparing
    on_divergence: Literal["stop", "live"] = "stop"
    results: list[Given] = []
    reads: Literal["refused", "live"] = "refused"
    answers: list[Answer] = []
    approve: bool = True
    faults: list[Injected] = []


def plausible(schema: Any, depth: int = 0) -> Any:
    """A value of about the right shape."""
    if not isinstance(schema, dict) or depth > 8:
        return "simulated"
    offered = [schema[key] for key in ("const", "default") if key in schema]
    if offered := [*offered, *schema.get("examples", ()), *schema.get("enum", ())]:
        return offered[0]
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {name: plausible(each, depth + 1) for name, each in schema.get("properties", {}).items()}
    least = schema.get("minimum", 1)
    return {"array": [], "boolean": True, "null": None, "integer": least, "number": least}.get(kind, "simulated")
