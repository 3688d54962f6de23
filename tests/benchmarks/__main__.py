"""Times the reference run, prints a table and writes build/bench.json."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from django.conf import settings
from django.test.utils import setup_test_environment

from reins.site.services.ports import free_port
from tests import stack
from tests.benchmarks.measure import median, timed
from tests.benchmarks.peers import harness
from tests.in_process import set_up_django

ROOT = Path(__file__).parents[2]
WARM_UP_RUNS = 100


def configurations(server_url, api_url):
    from tests.benchmarks.reins_runs import Reins

    plain, streamed = (Reins(server_url, api_url, stream=stream) for stream in (False, True))
    return {
        ("reins", "unstreamed"): plain.in_process,
        ("reins", "streamed"): streamed.in_process,
        ("reins", "through the HTTP API"): plain.through_api,
    }


def measure(runs, rounds, peers):
    with ExitStack() as resources:
        home, port = Path(resources.enter_context(tempfile.TemporaryDirectory())), free_port()
        server = resources.enter_context(
            subprocess.Popen([sys.executable, "-m", "tests.benchmarks.reference", str(port)])
        )
        resources.callback(server.terminate)
        allow = {"REINS_EGRESS_ALLOW": f"127.0.0.1:{port}"}
        reins = resources.enter_context(stack.reins_up(home, "--no-demo", env=allow))
        set_up_django(home, allow)
        setup_test_environment()
        server_url = f"http://127.0.0.1:{port}"
        contenders = configurations(server_url, reins.url)
        pids = {"reins": [reins.pid]}
        for system in harness.CONFIGURATIONS if peers else ():
            python = harness.install(ROOT / "build/peers")
            pid, theirs = resources.enter_context(harness.peer(python, system, settings.DATABASE_OWNER_URL, server_url))
            pids[system] = [pid, int((home / "run/postgres.pid").read_text())]
            contenders |= theirs
        results = {name: [] for name in contenders}
        for work in contenders.values():
            work(WARM_UP_RUNS)
        # Interleaved, so that a slow minute of the machine falls on all alike.
        for _ in range(rounds):
            for name, work in contenders.items():
                results[name].append(timed(runs, lambda work=work: work(runs), pids[name[0]]))
        return [{"system": name[0], "configuration": name[1], **median(each)} for name, each in results.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True, help="LangGraph and DBOS")
    options = parser.parse_args()
    rows = measure(**vars(options))
    best = {row["system"]: row for row in sorted(rows, key=lambda row: row["runs_per_second"])}
    report = {
        "runs_per_second": {system: row["runs_per_second"] for system, row in best.items()},
        "cpu_ms_per_run": {system: row["cpu_ms_per_run"] for system, row in best.items()},
        "configurations": rows,
        "method": vars(options) | {"cores": os.cpu_count(), "python": platform.python_version()},
    }
    (ROOT / "build").mkdir(exist_ok=True)
    (ROOT / "build/bench.json").write_text(json.dumps(report, indent=2) + "\n")
    print(f"{'System':<12}{'Configuration':<26}{'Runs/s':>8}{'CPU ms/run':>12}")
    for row in rows:
        print(f"{row['system']:<12}{row['configuration']:<26}{row['runs_per_second']:>8}{row['cpu_ms_per_run']:>12}")


if __name__ == "__main__":
    main()
