"""The life of the run as a whole."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

from runs.engine.events.base import ErrorClass, Event

if TYPE_CHECKING:
    from agents.manifest import Manifest
    from runs.engine.state import State


class RunStarted(Event, tag="run.started"):
    private = ("input", "metadata", "end_user", "rehearsal")
    structured = "input"
    version: str
    hash: str
    by: str
    input: dict[str, Any]
    metadata: dict[str, Any] = {}
    end_user: str = ""
    budget_usd: Decimal | None = None  # in place of the agent's own
    rehearsal: dict[str, Any] | None = None  # see runs.engine.rehearsal
    release: dict[str, str] | None = None  # of a called agent: the order under which its caller went out

    def apply(self, state: "State") -> None:
        state.started, state.budget_usd = self, self.budget_usd

    def schema(self, manifest: "Manifest") -> Any:
        return manifest.input_document


class RunPaused(Event, tag="run.paused"):
    by: str
    own: bool  # a requester can lift their own pause, but not an operator's

    def apply(self, state: "State") -> None:
        state.paused = True


class RunResumed(Event, tag="run.resumed"):
    by: str

    def apply(self, state: "State") -> None:
        state.paused = False


class RunContinued(Event, tag="run.continued"):
    """A dead letter, or a run that was out of budget, goes on. Finished steps stay finished."""

    by: str
    budget_usd: Decimal | None = None
    budget_tokens: int | None = None

    def apply(self, state: "State") -> None:
        state.ending, state.paused = None, False
        state.budget_usd = self.budget_usd or state.budget_usd
        state.budget_tokens = self.budget_tokens or state.budget_tokens
        state.continuations += 1
        for step in state.failed:
            if step.failure and step.failure.then == "fail":
                step.reopen()
        for use in state.uses.values():
            use.reopen_question()


class CancelRequested(Event, tag="cancel.requested"):
    by: str

    def apply(self, state: "State") -> None:
        state.cancelled, state.ending = True, None


class Ending(Event):
    """The last event, unless the run is continued."""

    def apply(self, state: "State") -> None:
        state.ending = self


class RunSucceeded(Ending, tag="run.succeeded"):
    private = ("output",)
    structured = "output"
    output: dict[str, Any]
    node: str = ""

    def schema(self, manifest: "Manifest") -> Any:
        return manifest.spec.output or manifest.output_document(self.node)


class RunCancelled(Ending, tag="run.cancelled"):
    pass


class RunFailed(Ending, tag="run.failed"):
    error: str
    error_class: ErrorClass
    dead_letter: bool = False  # its retries ran out, and it can be continued


class BudgetExhausted(RunFailed, tag="run.budget_exhausted"):
    pass
