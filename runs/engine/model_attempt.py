"""Making one call to a model, and settling it. This runs on any thread, after the intent is committed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal

import msgspec

from agents.manifest import PinnedModel
from reins.core.http import Abort
from runs.engine import events as e
from runs.engine.answer_cache import CachedAnswer
from runs.engine.chat import Calls, calls_of
from runs.engine.events.guard import ModelCalledUnseen
from runs.engine.plan import milliseconds_since, retry_time
from runs.engine.store import Claim
from runs.live.hints import Deltas
from tenants.support import egress
from tools.llm import gateway, pricing
from tools.llm.credentials import key_for
from tools.llm.messages import ModelError, Prompt, Reply, Usage
from tools.llm.traffic import Traffic

PRECISION = Decimal("1e-12")

Listener = Callable[[str], None]


def rounded(usd: Decimal) -> Decimal:
    return usd.quantize(PRECISION).normalize()


def unanswered(intent: e.ModelRequested, error: str) -> e.ModelFailed:
    """Settled at its reservation, since the provider may bill it."""
    return e.ModelFailed(
        call=intent.call,
        error=f"{intent.model}: {error}",
        kind="transient",
        usage=Usage(intent.reserved_tokens, estimated=True),
        cost_usd=intent.reserved_usd,
        price_version=intent.price_version,
        retry_at=None if intent.summarizes else retry_time(intent.attempt),
    )


@dataclass
class Attempt:
    run: Claim
    model: PinnedModel
    prompt: Prompt
    intent: e.ModelRequested
    traffic: Traffic
    holder: str
    spared_tokens: dict[str, int]  # of input, by the kind of saving
    cache: CachedAnswer | None
    turns_left: int
    exhausted_calls: Calls | None = None
    hold_back: Callable[[Listener], Listener] | None = None  # what output checks put before the stream
    unseen: bool = False  # the reply's text stays out of the readable record
    _began: float = field(init=False)
    _first_token_ms: int | None = None
    _deltas: Deltas | None = None
    _stream: Listener | None = None

    def __call__(self, abort: Abort) -> e.Event:
        self._began, used = time.monotonic(), self.intent.reserved_tokens
        self.traffic.begin(self.holder)
        try:
            settled: e.ModelSettled
            try:
                settled = self._answer(abort)
            except ModelError as error:
                settled = self._failed(error)
            settled.duration_ms = milliseconds_since(self._began)
            used = settled.usage.input_tokens + settled.usage.output_tokens
            return settled
        finally:
            self.traffic.leave(self.holder, unused_tokens=self.intent.reserved_tokens - used)

    def _cost(self, usage: Usage) -> Decimal:
        return rounded(pricing.cost(self.model.price, usage)) if self.model.price else Decimal(0)

    def _hear(self, text: str) -> None:
        if self._first_token_ms is None:
            self._first_token_ms = milliseconds_since(self._began)
        if self._stream:
            self._stream(text)

    def _answer(self, abort: Abort) -> e.ModelCalled:
        run, intent = self.run, self.intent
        key = key_for(run.tenant_id, self.model.spec, run.environment, since=run.created_at, epoch=run.epoch)
        # Structured output and summaries are for the flow, not for the person watching.
        if self.prompt.output_schema is None and not intent.summarizes:
            self._deltas = Deltas(run.tenant_id, run.id, intent.call)
            self._stream = self.hold_back(self._deltas) if self.hold_back else self._deltas
        kept = self.cache.get() if self.cache else None
        reply = kept or self._complete(key, abort)
        if kept:
            self._hear(kept.message.text)
        elif self.cache:
            self.cache.put(reply)
        if self._deltas:
            self._deltas.finish()
        usage = Usage() if kept else reply.usage
        saved = {"cache": self._cost(reply.usage)} if kept else self._savings(reply)
        return (ModelCalledUnseen if self.unseen else e.ModelCalled)(
            call=intent.call,
            served_by=reply.model[:200],
            finish=reply.finish,
            usage=usage,
            cost_usd=self._cost(usage),
            saved_usd={kind: rounded(usd) for kind, usd in saved.items() if usd > 0},
            price_version=intent.price_version,
            first_token_ms=self._first_token_ms,
            cached=kept is not None,
            summarizes=intent.summarizes is not None,
            message=reply.message,
        )

    def _complete(self, key: str | None, abort: Abort) -> Reply:
        spec, breaker = self.model.spec, self.traffic.breaker
        if (timeout := self.intent.parameters["timeout_s"]) != spec.timeout_s:
            spec = msgspec.structs.replace(spec, timeout_s=timeout)
        allow = egress.allowed(self.run.tenant_id, self.run.epoch)
        try:
            reply = gateway.complete(spec, self.prompt, api_key=key, on_text=self._hear, abort=abort, allow=allow)
        except ModelError as error:
            # Neither a provider that asks for patience nor a node that has little says that the model is down.
            hasty = spec.timeout_s < self.model.spec.timeout_s
            if error.transient and error.status != 429 and not (abort.triggered or hasty):
                breaker.failed(retry=self.intent.attempt > 1)
            raise
        breaker.succeeded()
        return reply

    def _savings(self, reply: Reply) -> dict[str, Decimal]:
        price, usage = self.model.price, reply.usage
        if price is None:
            return {}
        rate = pricing.tier_for(price, usage.input_tokens).input / 1_000_000
        saved = {kind: tokens * rate for kind, tokens in self.spared_tokens.items() if tokens}
        if usage.cache_read_tokens:
            saved["prefix"] = pricing.saved_by_prefix(price, usage)
        if self.exhausted_calls and calls_of(reply.message) == self.exhausted_calls:
            saved["loop"] = self._cost(usage) * self.turns_left
        return saved

    def _failed(self, error: ModelError) -> e.ModelFailed:
        failed = unanswered(self.intent, str(error))
        if error.usage or not error.billable:
            failed.usage = error.usage or Usage()
            failed.cost_usd = self._cost(failed.usage)
        asked = error.retry_after or 0
        if not error.transient or asked > self.traffic.limits.wait_s:
            failed.retry_at = None
        elif failed.retry_at and asked:
            failed.retry_at = max(failed.retry_at, time.time() + asked)
        failed.kind = "transient" if error.transient else "configuration"
        return failed
