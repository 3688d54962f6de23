"""What budgets did to a run."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal
from uuid import UUID

from runs.engine.events.base import Event

if TYPE_CHECKING:
    from runs.engine.state import State


def budget_notes(state: "State") -> dict[str, Any]:
    """The events below, by their `key`, in a scope that no node can see."""
    return state.outputs["~budget"]


class BudgetEvent(Event):
    @property
    def key(self) -> str:
        raise NotImplementedError

    def apply(self, state: "State") -> None:
        budget_notes(state)[self.key] = self


class BudgetActed(BudgetEvent, tag="budget.acted"):
    """Before a call. `wait` is for other calls' reservations, and `alert` for a policy that changes nothing."""

    action: Literal["wait", "alert", "throttle", "shorten", "cheaper_model", "hand_over", "reply"]
    budget: str  # a shared budget's name, or `budget.run_usd`
    step: str = ""
    after: int = 0  # the step's latest call
    since: float = 0
    until: float = 0
    model: str = ""
    dropped_messages: int = 0
    group: str = ""

    @property
    def key(self) -> str:
        return f"{self.action} {self.step} {self.after}"


class BudgetRefused(BudgetEvent, tag="budget.refused"):
    """A shared budget cannot cover the next call."""

    budget: str
    budget_id: UUID
    continuation: int

    @property
    def key(self) -> str:
        return f"refused {self.budget_id} {self.continuation}"


class Charged(BudgetEvent, tag="cost.charged"):
    """A priced tool is about to be called, or a priced decision was made."""

    kind: Literal["tool", "approval"]
    call: int
    number: int  # the tool's attempt, or the decision's event
    cost_usd: Decimal

    @property
    def key(self) -> str:
        return f"{self.kind} {self.call} {self.number}"

    def apply(self, state: "State") -> None:
        super().apply(state)
        state.cost_usd += self.cost_usd
