"""Generated flows, crashed before and after each commit. FLOW_SEEDS=50 in the environment tries more of them."""

import os
from collections import Counter
from uuid import UUID

import pytest
from django.db.models import Q

from reins.core.db.scope import briefly
from runs import actions
from runs.approvals.actions import decide
from runs.engine import driver, records, store
from runs.engine.state import State
from runs.models import Approval, Run
from tenants.acting import acting
from tests.desk import agent_document
from tests.runs.generated_flows import Generator, other_documents, shop_answer
from tests.runs.test_recovery import Crash, expire_lease
from tests.servers import say

pytestmark = pytest.mark.usefixtures("instant_retries")
SEEDS = range(int(os.getenv("FLOW_SEEDS", "4")))


class Trial:
    """One run of the deployed flow. Only runs that are due get a worker, so a lost wake-up shows."""

    def __init__(self, desk, operator, crash_at=None):
        self.desk, self.operator, self.crash_at, self.commits = desk, operator, crash_at, 0
        desk.service.requests.clear()
        self.id = UUID(desk.submit()["id"])

    def commit(self, real, *args):
        number, self.commits = self.commits, self.commits + 1
        if self.crash_at == (number, "before"):
            raise Crash
        accepted = real(*args)
        if self.crash_at == (number, "after"):
            raise Crash
        return accepted

    def family(self):
        with self.desk.cast.scope():
            return list(Run.objects.filter(Q(pk=self.id) | Q(root=self.id)).order_by("id"))

    def finish(self):
        for _ in range(300):
            family = self.family()
            unfinished = [run for run in family if not run.finished_at]
            if due := [run for run in unfinished if run.wake_at]:
                for run in due:
                    self.work(run)
            elif not unfinished or not self.act(unfinished):
                return family
        raise AssertionError("The run never comes to rest.")

    def work(self, run):
        try:
            driver.drive(run.tenant_id, run.pk)
        except Crash:
            self.desk.calls.settle()
            expire_lease(self.desk, {"id": run.pk})

    def act(self, runs):
        """Approve what is pending and skip what is held. An unknown outcome is left to wait."""
        with acting(self.operator):
            if any("Outcome unknown" in run.error for run in runs):
                return False
            pending = list(Approval.objects.filter(run__in=runs, status="pending"))
            for approval in pending:
                decide(approval, approval.hash, approve=True, actor=self.operator)
            held = [run for run in runs if run.status == "WAITING_USER" and run.error]
            assert pending or held, "Nothing will wake this run, and nobody has anything to do."
            if not pending:
                actions.resume_run(held[0], "skip", actor=self.operator)
        return True

    def outcome(self):
        family = self.finish()
        with self.desk.cast.scope():
            state = State.of(records.load([self.id])[self.id])
        sent = {(write.json["order_id"], write.headers["Key"] or id(write)) for write in self.desk.writes}
        marks = Counter(mark for mark, _ in sent)
        assert max(marks.values(), default=1) == 1, f"A write was repeated: {marks}"
        if any("Outcome unknown" in run.error and run.status == "WAITING_USER" for run in family):
            return None, None
        assert not state.held_uses
        assert all(run.reserved_usd == 0 for run in family)
        return (family[0].status, family[0].dead_letter, getattr(state.ending, "output", None)), set(marks)


class Calls:
    """A crashed worker's calls die with it. Here they are threads, which must not stray into the next trial."""

    def __init__(self, monkeypatch):
        submit, self.futures = driver._executor.submit, []
        monkeypatch.setattr(driver._executor, "submit", lambda *args: self.note(submit(*args)))

    def note(self, future):
        self.futures.append(future)
        return future

    def settle(self):
        while self.futures:
            self.futures.pop().exception()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_flow_crashed_anywhere_ends_as_it_would_have_or_waits_on_an_unknown_outcome(
    open_desk, shop, monkeypatch, seed
):
    def service(request):
        if request.path != "/orders/turn":
            return shop_answer(request)
        with briefly(), shop.scope():
            return {"number": 1 + Run.objects.get(pk=trial.id).events.filter(data__next="turn").count()}

    generator = Generator(seed)
    desk = open_desk(say("Yes."), service=service)
    applied = shop.owner.apply(*other_documents(desk.service.url), agent_document(**generator.agent()))
    for tool in ("keyed_refund", "brittle_lookup"):
        shop.operator.post(f"/tool-versions/{applied[tool]['version_id']}/approve")
    shop.owner.post(f"/versions/{applied['support']['version_id']}/deploy", {"environment": "dev"})
    desk.calls, operator, real = Calls(monkeypatch), shop.operator.actor, store.commit
    monkeypatch.setattr(store, "commit", lambda *args: trial.commit(real, *args))

    trial = Trial(desk, operator)
    expected, written = trial.outcome()
    assert expected
    for crash_at in [(number, when) for number in range(trial.commits) for when in ("before", "after")]:
        trial = Trial(desk, operator, crash_at)
        ended, marks = trial.outcome()
        if ended:
            assert ended == expected, crash_at
            assert generator.races or marks == written, crash_at
