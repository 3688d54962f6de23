"""Two real workers race for one budget, and one of them is killed in the middle of its calls."""

import os
import subprocess
import threading
from contextlib import ExitStack
from decimal import Decimal

from reins.core import valkey
from runs.models import Run
from tenants.budgets.models import Counter, Line
from tests import stack
from tests.runs.test_budgets import CENT, FULL, budget, settled

THREADS = 12


def test_200_runs_with_budget_for_50_spend_no_more_though_a_worker_dies(shop, open_desk, capfd):
    killed = threading.Event()
    desk = open_desk(lambda request: killed.wait(120) and FULL, model=CENT)
    shop.owner.apply(budget(limit_usd="0.50"))
    valkey.client().delete("runs")
    for _ in range(200):
        desk.submit()

    def all_have_ended():
        with shop.scope():
            assert all(each.spent_usd + each.reserved_usd <= Decimal("0.50") for each in Counter.objects.all())
            return not Run.objects.filter(finished_at=None).exists()

    with ExitStack() as processes:

        def start(*command):
            process = subprocess.Popen([*stack.REINS, *command], env=os.environ | {"REINS_LEASE_SECONDS": "3"})
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        processes.callback(killed.set)
        doomed = start("worker", f"--threads={THREADS}")
        start("scheduler")
        stack.eventually(lambda: desk.model.requests, 120)
        start("worker")
        stack.eventually(lambda: len(desk.model.requests) > THREADS, 120)  # so both have calls under way
        doomed.kill()
        doomed.wait()
        killed.set()
        stack.eventually(all_have_ended, 120)

    assert settled(shop) == Decimal("0.50")
    with shop.scope():
        lost = Line.objects.filter(estimated=True).count()
        statuses = sorted(Run.objects.values_list("status", flat=True))
    assert lost > 0
    assert len(desk.model.requests) <= 50
    assert statuses == ["BUDGET_EXHAUSTED"] * (150 + lost) + ["SUCCEEDED"] * (50 - lost)
    assert "deadlock" not in "".join(capfd.readouterr())
