"""A run's state: a fold over its events. Each event applies itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from runs.engine import events as e
from runs.engine.chat import Chat
from runs.engine.use import Outcome, Use
from tools.llm.messages import ToolResult


@dataclass
class Work:
    call: int = 0
    attempts: int = 0
    retry_at: float = 0
    news: bool = False  # a called agent has something to tell
    told_to_stop: bool = False  # not stored: telling it again is harmless
    output: dict[str, Any] | None = None
    failure: e.WorkFailed | None = None


@dataclass
class Step:
    """One visit to a node. Its key is `name#visit`, followed for inner nodes by `/name` or `/index/name`."""

    key: str
    node: str
    chat: Chat = field(default_factory=Chat)
    uses: list[Use] = field(default_factory=list)  # of an llm node: those of its latest reply, in order
    work: Work = field(default_factory=Work)
    begun: bool = False  # some event concerns it, or a node inside it
    items: list[Any] | None = None
    # Only shortcuts: the items' own steps say the same.
    open_items: list[int] = field(default_factory=list)
    next_item: int = 0
    retried: bool = False
    failure: e.NodeFailed | None = None
    recovery: e.NodeRecovered | None = None
    completed: e.NodeCompleted | None = None

    @property
    def is_held(self) -> bool:
        return self.failure is not None and self.failure.then == "hold" and self.recovery is None

    @property
    def sent(self) -> dict[str, Any] | None:
        return self.uses[-1].arguments if self.uses and self.completed and self.completed.how == "done" else None

    def results(self, unanswered: str = "") -> list[ToolResult]:
        """One for each call of the latest reply, since providers refuse a call that has none."""
        calls = self.chat.reply.message.calls if self.chat.reply else []
        missing = Outcome("invalid", unanswered)
        outcomes = [use.outcome or missing for use in self.uses] + [missing] * len(calls)
        return [
            ToolResult(call.id, call.name, outcome.text, outcome.kind != "done")
            for call, outcome in zip(calls, outcomes, strict=False)
        ]

    def reopen(self) -> None:
        self.failure = self.recovery = None
        self.work, self.retried = Work(), True
        self.chat.reopen()
        for use in self.uses:
            # A model deals with the outcomes of its own calls, except for a fault of configuration.
            if use.outcome and (use.outcome.kind == "configuration" or not self.chat.reply):
                use.reopen()


@dataclass
class State:
    seq: int = 0
    started: e.RunStarted = field(init=False)
    position: str | None = None  # the node that the state machine is at, once it has left its start
    visits: Counter[str] = field(default_factory=Counter)  # completed ones
    steps: dict[str, Step] = field(default_factory=dict)
    _entered: set[str] = field(default_factory=set)
    failed: list[Step] = field(default_factory=list)  # at some time, if not now
    fatal: defaultdict[str, list[Step]] = field(default_factory=lambda: defaultdict(list))  # by the container around
    continuations: int = 0
    completed: list[Step] = field(default_factory=list)
    outputs: defaultdict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))  # by scope and node
    sent: defaultdict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    derived_secrets: list[Any] = field(default_factory=list)
    uses: dict[int, Use] = field(default_factory=dict)
    open_calls: dict[int, e.Intent] = field(default_factory=dict)
    children: dict[str, e.AgentRequested] = field(default_factory=dict)  # called agents that have not returned
    cost_usd: Decimal = Decimal(0)
    tokens: int = 0
    budget_usd: Decimal | None = None  # these two replace the agent's own
    budget_tokens: int | None = None
    paused: bool = False
    cancelled: bool = False
    ending: e.Ending | None = None

    @classmethod
    def of(cls, events: Iterable[e.Event]) -> "State":
        state = cls()
        for event in events:
            state.apply(event)
        return state

    def apply(self, event: e.Event) -> None:
        self.seq += 1
        event.apply(self)

    def peek(self, key: str, node: str) -> Step:
        if key not in self.steps:
            self.steps[key] = Step(key, node, begun=key in self._entered)
        return self.steps[key]

    def step(self, key: str, node: str) -> Step:
        """For an event, which marks the step and the containers around it as begun."""
        outer = key
        while outer and outer not in self._entered:
            self._entered.add(outer)
            if outer in self.steps:
                self.steps[outer].begun = True
            outer = outer.rpartition("/")[0]
        return self.peek(key, node)

    def add_use(self, key: str, node: str, use: Use) -> None:
        self.uses[use.call] = use
        self.step(key, node).uses.append(use)

    def fail(self, event: e.NodeFailed) -> None:
        step = self.step(event.step, event.node)
        if not (step.failure or step.retried):
            self.failed.append(step)
        step.failure = event
        if event.then == "fail":
            outer = event.step.rpartition("/")[0]
            container, _, item = outer.rpartition("/")
            self.fatal[container if item.isdigit() else outer].append(step)

    def results(self, loop: Step) -> dict[str, Any]:
        return {"results": [self.outputs[f"{loop.key}/{index}"] for index in range(len(loop.items or ()))]}

    def output_of(self, step: Step) -> dict[str, Any] | None:
        """A for-each node's output is not stored, since its items' outputs are."""
        if step.completed is None:
            return None
        return self.results(step) if step.items is not None and step.completed.how == "done" else step.completed.output

    def complete(self, event: e.NodeCompleted) -> None:
        step = self.step(event.step, event.node)
        step.completed = event
        self.completed.append(step)
        self.outputs[event.scope][event.node] = self.output_of(step)
        self.sent[event.scope][event.node] = step.sent
        if event.secret:
            self.derived_secrets.append(event.output)
        if event.next:
            self.visits[event.node] += 1
            self.position = event.next

    @property
    def reservations(self) -> list[e.ModelRequested]:
        return [intent for intent in self.open_calls.values() if isinstance(intent, e.ModelRequested)]

    @property
    def reserved_usd(self) -> Decimal:
        holders: list[e.ModelRequested | e.AgentRequested] = [*self.reservations, *self.children.values()]
        return sum((each.reserved_usd for each in holders), Decimal(0))

    @property
    def awaits_effects(self) -> bool:
        """A write was sent and its outcome is not settled, or a called agent may yet make one."""
        writes = (use for use in self.uses.values() if use.writes and use.outcome is None)
        return bool(self.children) or any(use.attempts or use.maybe_done for use in writes)

    @property
    def held_uses(self) -> list[Use]:
        return [use for use in self.uses.values() if use.held]

    @property
    def held_steps(self) -> list[Step]:
        return [step for step in self.failed if step.is_held and not step.completed]
