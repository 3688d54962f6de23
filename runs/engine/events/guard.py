"""What guardrails decided, and what is kept out of the readable record."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal
from uuid import UUID

from msgspec.structs import replace

from runs.engine.events.base import Event
from runs.engine.events.flow import SECRET
from runs.engine.events.model import ModelCalled
from runs.engine.use import Outcome
from runs.engine.values import as_text
from tools.guardrails import verdicts
from tools.guardrails.spec import Stage

if TYPE_CHECKING:
    from agents.manifest import Manifest
    from runs.engine.redaction import Redactor
    from runs.engine.state import State

INPUT = "~input"
WITHHELD = '{"withheld":"The tool answered, but a guardrail withheld its answer. Do not call it again."}'


@dataclass
class GuardNotes:
    checked: dict[str, "GuardrailChecked"] = field(default_factory=dict)  # by step
    resolved: dict[str, "GuardrailResolved"] = field(default_factory=dict)
    veiled: set[str] = field(default_factory=set)
    cautioned: set[UUID] = field(default_factory=set)
    # Only a shortcut: the prose in the outputs of the first so many completed steps that came from outside.
    outside: set[str] = field(default_factory=set)
    outside_steps: int = 0

    def lets_through(self, step: str) -> bool:
        if step in self.resolved:
            return self.resolved[step].outcome == "released"
        return step in self.checked and self.checked[step].outcome in ("pass", "flag", "mask")


def guard_notes(state: "State") -> GuardNotes:
    scope: dict[str, GuardNotes] = state.outputs["~guard"]  # which no node can see
    return scope.get("") or scope.setdefault("", GuardNotes())


def _tell(state: "State", call: int, text: str) -> None:
    use = state.uses[call]
    use.outcome = use.outcome and Outcome(use.outcome.kind, text)


class GuardrailChecked(Event, tag="guardrail.checked"):
    """Each check has a step of its own, beside its node's."""

    private = ("masked",)
    step: str
    node: str
    stage: Stage
    outcome: verdicts.Outcome
    findings: list[verdicts.Finding] = []
    guardrail: str = ""  # whose finding was the strictest
    call: int = 0  # of a tool whose result goes to a model
    masked: Any = None  # what stands in for the value

    def apply(self, state: "State") -> None:
        state.step(self.step, self.node)
        guard_notes(state).checked[self.step] = self
        if self.call and self.outcome == "block":
            _tell(state, self.call, WITHHELD)
        elif self.call and self.masked is not None:
            _tell(state, self.call, self.masked if isinstance(self.masked, str) else as_text([self.masked])[1:-1])
        elif self.step == INPUT and self.masked is not None:
            state.started = replace(state.started, input=state.started.input | self.masked)


class GuardrailResolved(Event, tag="guardrail.resolved"):
    """What came of a hand-over."""

    step: str
    node: str
    outcome: Literal["released", "answered", "blocked"]

    def apply(self, state: "State") -> None:
        notes = guard_notes(state)
        notes.resolved[self.step] = self
        if (call := notes.checked[self.step].call) and self.outcome == "blocked":
            _tell(state, call, WITHHELD)


class ArgumentsTraced(Event, tag="arguments.traced"):
    """These arguments of a call that waits for approval appear in outside text, and not in the user's words."""

    private = ("untrusted",)
    call: int
    approval_id: UUID
    untrusted: list[str]

    def apply(self, state: "State") -> None:
        guard_notes(state).cautioned.add(self.approval_id)

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        return {"untrusted": [redactor.text(name, 64) for name in self.untrusted]}


class TextVeiled(Event, tag="text.veiled"):
    """From this step on, the readable record hides these texts wherever they stand."""

    private = ("texts",)
    texts: list[str]

    def apply(self, state: "State") -> None:
        guard_notes(state).veiled.update(self.texts)

    def content(self) -> Any:
        return self.texts

    def schema(self, manifest: "Manifest") -> Any:
        return SECRET


class ModelCalledUnseen(ModelCalled, tag="model.called"):
    """Stored and read back as any reply, but with no summary: its text is not checked yet, or may quote a document."""

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        return super().shown(redactor) | {"summary": ""}
