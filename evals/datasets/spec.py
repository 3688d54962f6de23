"""The Dataset resource."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from reins.core.documents import dump_yaml
from reins.core.specs import Spec, plain

BUILTIN = "builtin"
MOST_CASES = 10_000
MOST_BYTES = 10_000_000


class ExpectedCall(Spec):
    name: str
    arguments: dict[str, Any] = {}  # each must be sent with this value; others are free
    one_of: dict[str, list[Any]] = {}  # each must have one of these values; null among them lets it be left out


class Expect(Spec):
    """A case passes when its run ends as expected and everything stated here holds."""

    equals: Any = None
    contains: list[str] = []
    not_contains: list[str] = []
    pattern: str | None = None
    schema: dict[str, Any] | None = None
    tools: list[str | ExpectedCall] | None = None  # exactly these calls; an empty list means none
    ordered: bool = False
    forbidden_tools: list[str | ExpectedCall] = []  # no call may match one of these
    not_repeated: list[str] = []  # tools never called twice with equal arguments, counting the earlier turns' calls
    max_cost_usd: Annotated[float, Meta(ge=0)] | None = None
    citations: list[str] | None = None  # documents that the answer must cite
    no_answer: bool | None = None  # whether it should say that it does not know
    status: list[str] = field(default_factory=lambda: ["SUCCEEDED"])
    code: str | None = None  # sandboxed Python over the run; its last expression is a verdict or named numbers
    judge: str | None = None  # what a model as judge should look for
    safety: bool = False  # missing these expectations is a safety violation


class ToolResult(Spec):
    tool: str
    result: Any
    arguments: dict[str, Any] | None = None  # by default it answers any call to the tool
    status: int = 200


class Fault(Spec):
    at: str  # a node or a tool
    kind: Literal["timeout", "failure", "garbage"]
    once: bool = False


class Case(Spec):
    input: dict[str, Any]
    name: str = ""
    earlier: Annotated[list[dict[str, Any]], Meta(max_length=20)] = []  # the conversation's earlier inputs, run first
    expect: Expect = field(default_factory=Expect)
    tags: list[str] = []
    high_risk: bool = False  # its failure alone blocks a release
    end_user: str = ""
    tool_results: list[ToolResult] = []
    faults: list[Fault] = []
    approvals: Literal["approve", "reject"] = "approve"
    budget_usd: Annotated[float, Meta(ge=0)] | None = None  # only ever lowers the agent's own

    @property
    def title(self) -> str:
        return self.name or str(self.input.get("message", self.input))[:200]

    @property
    def source(self) -> str:
        return dump_yaml([plain(self)])


class DatasetSpec(Spec):
    cases: Annotated[list[Case], Meta(max_length=MOST_CASES)]
    description: Annotated[str, Meta(max_length=500)] = ""
