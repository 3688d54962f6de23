"""A model's limits and circuit breaker. A shared model has one set for all tenants."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from uuid import UUID

from reins.core import valkey
from reins.core.limits import Breaker, Rate, Slots, wait_for
from tools.llm.spec import Limits, ModelSpec

# A slot is first held briefly, since the step that took it may never commit.
CLAIM_SECONDS = 10
HOLD_SECONDS = 900
POLL_SECONDS = 0.5
_UNLIMITED = Limits()


@dataclass
class Traffic:
    tenant_id: UUID
    name: str
    spec: ModelSpec

    @cached_property
    def _key(self) -> str:
        shared = self.spec.shared
        return f"platform.model.{shared}" if shared else valkey.name(self.tenant_id, "model", self.name)

    @property
    def limits(self) -> Limits:
        return self.spec.limits or _UNLIMITED

    @property
    def breaker(self) -> Breaker:
        # By address, so that a version which mends it starts afresh.
        return Breaker(f"{self._key}.breaker.{self.spec.base_url}.{self.spec.model}")

    @property
    def slots(self) -> Slots | None:
        return Slots(f"{self._key}.slots", most) if (most := self.limits.concurrency) else None

    def _rate(self, unit: str, most: int | None, cost: int) -> list[Rate]:
        return [Rate(f"{self._key}.{unit}", most, cost=cost)] if most and cost else []

    def enter(self, holder: str, attempt: int, tokens: int) -> tuple[Literal["concurrency", "rate"], float] | None:
        """None admits the call. Otherwise, the kind of limit in its way and the seconds to wait."""
        slots, limits = self.slots, self.limits
        if slots and not slots.take(holder, CLAIM_SECONDS):
            return "concurrency", POLL_SECONDS
        rates = self._rate("requests", limits.requests_per_minute, 1)
        rates += self._rate("tokens", limits.tokens_per_minute, tokens)
        if wait := wait_for(*rates, holder=f"{holder}.{attempt}"):
            if slots:
                slots.release(holder)
            return "rate", wait
        return None

    def begin(self, holder: str) -> None:
        if slots := self.slots:
            slots.take(holder, HOLD_SECONDS)

    def leave(self, holder: str, *, unused_tokens: int) -> None:
        if slots := self.slots:
            slots.release(holder)
        wait_for(*self._rate("tokens", self.limits.tokens_per_minute, -max(unused_tokens, 0)))
