"""One tenant's interactive latency, alone and while another runs a batch of 5,000.

python -m tests.benchmarks.lanes [--batch-worker]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from django.test.utils import setup_test_environment

from reins.site.services.ports import free_port
from tests import stack
from tests.in_process import set_up_django

ENVIRONMENT = {"REINS_EGRESS_ALLOW": "127.0.0.1"}
ROWS, PROBES = 5000, 30


def latencies(person):
    """From creation to the last commit, one run at a time."""
    from runs.actions import start_run
    from runs.models import Run
    from tests.benchmarks.reference import MESSAGE

    taken = []
    for _ in range(PROBES):
        run = start_run(person.agent, "test", {"message": MESSAGE}, actor=person.actor)
        while run.finished_at is None:
            time.sleep(0.05)
            with person.cast.scope():
                run = Run.objects.get(pk=run.pk)
        assert run.status == "SUCCEEDED", run.error
        taken.append((run.finished_at - run.created_at).total_seconds() * 1000)
    return f"median {statistics.median(taken):.0f} ms, 90th percentile {statistics.quantiles(taken, n=10)[-1]:.0f} ms"


def measure(server_url):
    from runs.batches import actions, results
    from tests.benchmarks.reference import MESSAGE
    from tests.benchmarks.reins_runs import Reins

    quiet, busy = (Reins(server_url, "", stream=False) for _ in range(2))
    quiet.in_process(3)
    print("Alone:", latencies(quiet), flush=True)
    table = "message\n" + f'"{MESSAGE}"\n' * ROWS
    batch = actions.upload(busy.agent, "test", "rows.csv", table.encode(), actor=busy.actor)
    actions.start_batch(batch, actor=busy.actor)
    time.sleep(2)
    print("During the batch:", latencies(quiet), flush=True)
    with busy.cast.scope():
        print(results.progress(batch), flush=True)
    actions.cancel_batch(batch, actor=busy.actor)
    time.sleep(2)
    print("Alone again:", latencies(quiet), flush=True)


def main():
    with tempfile.TemporaryDirectory() as home, stack.reins_up(home, "--no-demo", *sys.argv[1:], env=ENVIRONMENT):
        set_up_django(Path(home), ENVIRONMENT)
        setup_test_environment()
        port = free_port()
        server = subprocess.Popen([sys.executable, "-m", "tests.benchmarks.reference", str(port)])
        try:
            measure(f"http://127.0.0.1:{port}")
        finally:
            server.kill()


if __name__ == "__main__":
    main()
