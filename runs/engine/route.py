"""Which of a node's models is called next, and when."""

import random
import time
from dataclasses import dataclass

from agents.manifest import PinnedModel
from agents.nodes import LlmNode
from reins.core.limits import BREAKER_PATIENCE_SECONDS
from runs.engine import events as e
from runs.engine.plan import Fault, Plan
from runs.engine.state import Step
from tools.llm.traffic import Traffic

_BREAKER_POLL_SECONDS = 5  # a probe may close it long before the next is due
_OBSTACLES = {
    "breaker": "keeps failing, so its circuit breaker is open",
    "concurrency": "is at its limit of calls at once",
    "rate": "is at its limit of requests or tokens a minute",
}


@dataclass
class Route:
    plan: Plan
    step: Step
    node: LlmNode

    def __post_init__(self) -> None:
        self.references = self.plan.manifest.spec.route(self.node)
        # The same for every attempt, so that a worker which takes the run over also takes over its slot.
        self.holder = f"{self.plan.run.id.hex}.{self.step.key}"

    @property
    def model(self) -> PinnedModel:
        return self.plan.manifest.models[self.references[self.step.chat.fallbacks]]

    def traffic(self, model: PinnedModel) -> Traffic:
        return Traffic(self.plan.run.tenant_id, model.reference.partition("@")[0], model.spec)

    def fall_back(self, cause: e.Cause, reason: str) -> bool:
        """False if there is no model left."""
        step = self.step
        if left := self.references[step.chat.fallbacks + 1 :]:
            model = self.model.reference
            self.plan.emit(
                e.RouteFellBack(step=step.key, node=step.node, model=model, to=left[0], cause=cause, reason=reason)
            )
        return bool(left)

    def _leave_if_switched_off(self) -> bool:
        reason = self.plan.standing.barred.get(self.model.version_id)
        if reason and not self.fall_back("switched_off", reason):
            raise Fault("policy", "invalid", reason)
        return bool(reason)

    def after_failure(self, failure: e.ModelFailed) -> None:
        cause: e.Cause = "retries" if failure.kind == "transient" else "refused"
        if not (self._leave_if_switched_off() or self.fall_back(cause, failure.error)):
            raise Fault("model", failure.kind, failure.error)

    def _pause(self, model: PinnedModel) -> float:
        return self.traffic(model).breaker.wait(self.holder) if self.plan.calls_models else 0

    def enter(self, model: PinnedModel, tokens: int) -> tuple[e.Obstacle, float] | None:
        """None admits the call."""
        return self.traffic(model).enter(self.holder, self.step.chat.call, tokens) if self.plan.calls_models else None

    def choose(self) -> PinnedModel | None:
        """The first model that is neither switched off nor failing. None means wait."""
        while True:
            if self._leave_if_switched_off():
                continue
            model = self.model
            pause = self._pause(model)
            if not pause:
                return model
            if not self.fall_back("breaker", f"{model.reference} {_OBSTACLES['breaker']}."):
                self.wait(model, "breaker", min(pause, _BREAKER_POLL_SECONDS))
                return None

    def is_usable(self, model: PinnedModel) -> bool:
        return model.version_id not in self.plan.standing.barred and not self._pause(model)

    def wait(self, model: PinnedModel, cause: e.Obstacle, seconds: float) -> bool:
        """Park the run. If the wait would be too long, fall back instead and answer False."""
        step, now, longest = self.step, time.time(), self.traffic(model).limits.wait_s
        setting = " (`limits.wait_s`)"
        if cause == "breaker" and longest > BREAKER_PATIENCE_SECONDS:
            longest, setting = BREAKER_PATIENCE_SECONDS, ""
        since = step.chat.waiting_since or now
        if now + seconds > since + longest:
            reason = f"{model.reference} {_OBSTACLES[cause]}, and a call waits at most {longest:g} s{setting}."
            if not self.fall_back(cause, reason):
                raise Fault("model", "transient", reason)
            return False
        if step.chat.waiting_since is None:
            self.plan.emit(
                e.RouteWaiting(
                    step=step.key,
                    node=step.node,
                    model=model.reference,
                    cause=cause,
                    since=now,
                    gives_up_at=now + longest,
                )
            )
        self.plan.is_due(now + max(seconds, 0.05) + random.uniform(0, 0.25))  # noqa: S311
        return True
