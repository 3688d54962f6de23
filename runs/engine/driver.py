"""Drives one run until it ends or must wait. No connection or transaction is held during a call."""

import logging
import time
from concurrent import futures
from uuid import UUID

import psycopg
from django import db
from django.conf import settings

from agents.manifest import manifest_of
from runs.engine import events as e
from runs.engine import flow, model_calls, records, store, tool_calls
from runs.engine.history import history_of
from runs.engine.plan import Call, Plan
from runs.engine.receipts import receipt
from runs.engine.redaction import Redactor
from runs.engine.standing import standing
from runs.engine.state import State
from runs.engine.watcher import Lease, watcher
from runs.live import hints

logger = logging.getLogger(__name__)

LOST = "Its worker stopped before the answer was recorded."
DATABASE_PATIENCE_SECONDS = 60

_executor = futures.ThreadPoolExecutor(256, thread_name_prefix="call")


def drive(tenant_id: UUID, run_id: UUID) -> None:
    if run := store.claim(tenant_id, run_id):
        with watcher.holding(run.id, run.fence) as lease:
            Driver(run, lease).drive()


class Driver:
    def __init__(self, run: store.Claim, lease: Lease) -> None:
        self.lease = lease
        self.manifest = manifest_of(run.tenant_id, run.version_id)
        self.history = history_of(run)
        self.redactor = Redactor(self.manifest)
        for exchange in self.history.exchanges:
            self._learn(exchange.events)
        self.pending: dict[futures.Future[e.Event | None], int] = {}
        self.results: dict[int, e.Event | None] = {}  # by call, until they are committed
        self._read(run)

    def _learn(self, events: list[e.Event]) -> None:
        for event in events:
            self.redactor.learn(event)

    def _read(self, run: store.Claim) -> None:
        events = run.decoded()
        self._learn(events)
        self.run, self.state = run, State.of(events)

    def drive(self) -> None:
        while (plan := self._step()) and self.state.open_calls:
            self._perform(plan)

    def _step(self) -> Plan | None:
        """Commit one plan, making it anew whenever the run changed under it. None if the run is no longer ours."""
        give_up_at = time.monotonic() + DATABASE_PATIENCE_SECONDS
        stale = False
        while True:
            try:
                if stale:
                    run = store.claim(self.run.tenant_id, self.run.id, held=self.run.fence)
                    if run is None:
                        return None
                    self._read(run)
                if plan := self._commit():
                    return plan
            except (psycopg.OperationalError, db.OperationalError):
                # Results in hand are worth waiting for: without them a write's outcome would be unknown.
                if time.monotonic() > give_up_at:
                    raise
                time.sleep(0.2)
            stale = True

    def _close_calls(self, plan: Plan) -> None:
        for number, intent in list(self.state.open_calls.items()):
            if number in self.pending.values():
                continue
            if result := self.results.get(number):
                plan.emit(result)
            elif isinstance(intent, e.ModelRequested):
                plan.emit(model_calls.lost(intent, LOST))
            else:
                use = self.state.uses[number]
                plan.emit(tool_calls.unanswered(self.manifest.tools[use.tool], use, LOST, sent=True))

    def _commit(self) -> Plan | None:
        run, state = self.run, self.state
        allowed = standing(run.tenant_id, run.epoch, run.requester_id, run.version_id, run.environment)
        plan = Plan(run, self.manifest, allowed, self.history, state)
        seen = state.seq
        self._close_calls(plan)
        status = flow.decide(plan)
        self._learn(plan.events)
        stored = [
            records.encode(run.tenant_id, run.id, seq, event, self.redactor)
            for seq, event in enumerate(plan.events, seen + 1)
        ]
        receipts = (
            receipt(plan, event, row.data, self.redactor) for event, row in zip(plan.events, stored, strict=True)
        )
        error, error_class = self._trouble()
        step = store.Commit(
            events=stored,
            approvals=[event for event in plan.events if isinstance(event, e.ApprovalRequested)],
            audit=list(filter(None, receipts)),
            status=status,
            cost_usd=state.cost_usd,
            reserved_usd=state.reserved_usd,
            tokens=state.tokens,
            error=error and self.redactor.text(error, 1000),
            error_class=error_class,
            finished=state.ending is not None,
            lease=settings.LEASE_SECONDS if state.open_calls else None,
            wake_at=None if state.ending else plan.wake_at,
        )
        if not store.commit(run, seen, step):
            return None
        self.results.clear()
        if stored:
            hints.events_appended(run.tenant_id, run.id, approvals=bool(step.approvals))
        return plan

    def _trouble(self) -> tuple[str, str]:
        if isinstance(self.state.ending, e.RunFailed):
            return self.state.ending.error, self.state.ending.error_class
        return next(((use.held, "tool") for use in self.state.held), ("", ""))

    def _perform(self, plan: Plan) -> None:
        """Start the plan's calls, and return once any call has a result or a retry is due."""
        if len(plan.calls) == 1 and not self.pending and plan.wake_at is None:
            self.results[plan.calls[0].number] = self._call(plan.calls[0])
            return
        self.pending |= {_executor.submit(self._call, call): call.number for call in plan.calls}
        timeout = plan.wake_at and max(plan.wake_at - time.time(), 0)
        for future in futures.wait(self.pending, timeout, futures.FIRST_COMPLETED).done:
            self.results[self.pending.pop(future)] = future.result()

    def _call(self, call: Call) -> e.Event | None:
        """None leaves the call to be closed as lost, which is right whatever went wrong."""
        with self.lease.guarding(call.abort, interruptible=call.interruptible):
            try:
                return call.perform(call.abort)
            except Exception:
                logger.exception("A call of run %s failed inside Reins.", self.run.id)
                return None
