"""Drives one run until it ends or must wait. No connection or transaction is held during a call."""

import logging
import threading
import time
from concurrent import futures
from typing import Any
from uuid import UUID

import psycopg
from django import db
from django.conf import settings

from agents.manifest import manifest_of
from runs.engine import events as e
from runs.engine import flow, model_calls, records, spend, store, tool_calls, work
from runs.engine.history import history_of
from runs.engine.lanes import shares
from runs.engine.plan import Call, Plan
from runs.engine.recording import redactor_for
from runs.engine.rehearsal import Rehearsal, Stage
from runs.engine.standing import standing
from runs.engine.state import State
from runs.engine.waking import send_for_worker
from runs.engine.watcher import Lease, watcher
from runs.live import hints
from runs.models import Status

logger = logging.getLogger(__name__)

LOST = "Its worker stopped before the answer was recorded."
DATABASE_PATIENCE_SECONDS = 60
TROUBLED = (Status.FAILED, Status.BUDGET_EXHAUSTED, Status.WAITING_USER, Status.WAITING_TOOL)

_executor = futures.ThreadPoolExecutor(256, thread_name_prefix="call")
draining = threading.Event()  # the worker is stopping: its runs start no further call here


def drive(tenant_id: UUID, run_id: UUID) -> None:
    if run := store.claim(tenant_id, run_id):
        with watcher.holding(run) as lease:
            Driver(run, lease).drive()
        if run.crowded:
            fill_seats(tenant_id)


def fill_seats(tenant_id: UUID) -> None:
    for run_id, lane in store.offer_seats(tenant_id):
        send_for_worker(tenant_id, run_id, lane)


class Driver:
    def __init__(self, run: store.Claim, lease: Lease) -> None:
        self.lease = lease
        self.manifest = manifest_of(run.tenant_id, run.version_id)
        events: list[Any] = run.decoded()
        self.stage = None if events[0].rehearsal is None else Stage.of(run, events[0])
        self.history = (self.stage and self.stage.history) or history_of(run)
        self.redactor = redactor_for(self.manifest, self.history)
        self.pending: dict[futures.Future[e.Event | None], int] = {}
        self.results: dict[int, e.Event | None] = {}  # by call, until they are committed
        self._read(run, events)

    def _learn(self, events: list[e.Event]) -> None:
        for event in events:
            self.redactor.learn(event)

    def _read(self, run: store.Claim, events: list[e.Event]) -> None:
        self._learn(events)
        self.run, self.state = run, State.of(events)
        self.rehearsal = Rehearsal(self.stage, self.manifest, events) if self.stage else None

    def drive(self) -> None:
        while (plan := self._step()) and self.state.open_calls:
            self._perform(plan)

    def _step(self) -> Plan | None:
        """Commit one plan, making it anew whenever the run changed under it. None if the run is no longer ours."""
        give_up_at = time.monotonic() + DATABASE_PATIENCE_SECONDS
        stale = False
        refusals: dict[str, Any] = {}
        while True:
            try:
                if stale:
                    run = store.claim(self.run.tenant_id, self.run.id, held=self.run.fence)
                    if run is None:
                        return None
                    self._read(run, run.decoded())
                with shares.turn(self.run.lane):
                    if plan := self._commit(refusals):
                        return plan
            except store.Refused as refusal:
                if refusal.key in refusals:
                    raise  # the plan ignored it, and would be refused for ever
                refusals[refusal.key] = refusal.detail
            except (psycopg.OperationalError, db.OperationalError):
                # Results in hand are worth waiting for: without them a write's outcome would be unknown.
                if time.monotonic() > give_up_at:
                    raise
                time.sleep(0.2)
            stale = True

    def _close_calls(self, plan: Plan) -> None:
        in_flight = set(self.pending.values())
        for number, intent in list(self.state.open_calls.items()):
            if self.rehearsal and number in self.rehearsal.staged:
                self.rehearsal.close(plan, intent)
            elif number not in in_flight:
                plan.emit(self.results.get(number) or _lost(plan, intent))

    def _decide(self, plan: Plan) -> Status:
        state = self.state
        if draining.is_set():
            plan.wake_at = None if state.open_calls else time.time()
            return Status.CANCELLED if state.cancelled else Status.PAUSED if state.paused else Status.RUNNING
        return self.rehearsal.decide(plan) if self.rehearsal else flow.decide(plan)

    def _commit(self, refusals: dict[str, Any]) -> Plan | None:
        run, state, rehearsal = self.run, self.state, self.rehearsal
        plan = Plan(run, self.manifest, standing(run, run.epoch), self.history, state, refusals, rehearsal=rehearsal)
        seen = state.seq
        self._close_calls(plan)
        status = self._decide(plan)
        self._learn(plan.events)
        error, error_class = self._trouble() if status in TROUBLED else ("", "")
        step = store.Commit(
            events=[
                records.encode(run.tenant_id, run.id, seq, event, self.redactor)
                for seq, event in enumerate(plan.events, seen + 1)
            ],
            tools=None if rehearsal else tool_calls.effects(plan, self.redactor),
            spend=spend.effects(rehearsal.billable(plan) if rehearsal else plan),
            parent_id=run.parent_id if state.ending else None,
            dead_letter=isinstance(state.ending, e.RunFailed) and state.ending.dead_letter and not rehearsal,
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
        if step.events:
            hints.events_appended(run.tenant_id, run.id, approvals=step.tools is not None)
        if step.parent_id:
            send_for_worker(run.tenant_id, step.parent_id, run.lane)
        return plan

    def _trouble(self) -> tuple[str, str]:
        state = self.state
        if isinstance(state.ending, e.RunFailed):
            return state.ending.error, state.ending.error_class
        holds = [(use.held, "tool") for use in state.held_uses]
        holds += [(each.failure.error, each.failure.error_class) for each in state.held_steps if each.failure]
        return holds[0] if holds else ("", "")

    def _perform(self, plan: Plan) -> None:
        """Start the plan's calls, and return once any call has a result or a retry is due."""
        answered = self.rehearsal and self.rehearsal.staged
        if len(plan.calls) == 1 and not (self.pending or answered) and plan.wake_at is None:
            self.results[plan.calls[0].intent.call] = self._call(plan.calls[0])
            return
        self.pending |= {_executor.submit(self._call, call): call.intent.call for call in plan.calls}
        timeout = 0 if answered else plan.wake_at and max(plan.wake_at - time.time(), 0)
        for future in futures.wait(self.pending, timeout, futures.FIRST_COMPLETED).done:
            self.results[self.pending.pop(future)] = future.result()

    def _call(self, call: Call) -> e.Event | None:
        """None leaves the call to be closed as lost, which is right whatever went wrong."""
        self.lease.calls.add(call)
        try:
            return call.perform(call.abort)
        except Exception:
            logger.exception("A call of run %s failed inside Reins.", self.run.id)
            return None
        finally:
            self.lease.calls.discard(call)


def _lost(plan: Plan, intent: Any) -> e.Event:
    if isinstance(intent, e.ModelRequested):
        return model_calls.unanswered(intent, LOST)
    return tool_calls.lost(plan, intent, LOST) if isinstance(intent, e.ToolStarted) else work.unanswered(intent, LOST)
