import statistics
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil


def cpu_seconds(*pids):
    """Of these processes and all their descendants, including those that have ended."""
    total = 0.0
    for root in map(psutil.Process, pids):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


@dataclass
class Round:
    runs_per_second: float
    cpu_ms_per_run: float


def timed(runs, work, pids):
    """`work` returns once all its runs have committed. CPU is that of `pids` and of this process."""

    def cpu():
        return cpu_seconds(*pids) + time.process_time()

    cpu_before, began = cpu(), time.perf_counter()
    work()
    seconds = time.perf_counter() - began
    return Round(runs / seconds, (cpu() - cpu_before) * 1000 / runs)


def median(rounds):
    return {name: round(statistics.median(vars(each)[name] for each in rounds), 1) for name in vars(rounds[0])}
