import os
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from reins.site.celery import app
from runs.engine.lanes import shares
from runs.engine.waking import QUEUES, Lane

BATCH_NICENESS = 10


class Command(BaseCommand):
    help = "Executes runs. SIGTERM waits for the calls in progress, and leaves their runs to other workers."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--threads", type=int, default=128, help="runs at once (default: 128)")
        parser.add_argument(
            "--lanes",
            nargs="+",
            choices=QUEUES,
            default=list(QUEUES),
            help="what to serve (default: all). A worker for `batch` alone runs at a lower priority.",
        )

    def handle(self, *args: Any, threads: int, lanes: list[Lane], **options: Any) -> None:
        if threads < 1:
            raise CommandError("--threads must be at least 1.")
        shares.divide(threads, lanes)
        if lanes == ["batch"]:
            os.nice(BATCH_NICENESS)
        app.conf.broker_transport_options = {
            "ack_emulation": False,  # the sweeper makes up for a lost message
            "queue_order_strategy": "runs.engine.lanes:OpenQueues",
            "polling_interval": 0.1,  # how long a fetch may overlook a lane that has room again
        }
        app.conf.worker_enable_remote_control = False
        app.worker_main(
            [
                "--quiet",
                "worker",
                "--pool=threads",
                f"--concurrency={threads}",
                f"--queues={','.join(QUEUES[lane] for lane in lanes)}",
                f"--hostname=worker-{os.getpid()}@%h",
                # Leases in PostgreSQL say which workers are alive.
                "--without-gossip",
                "--without-mingle",
                "--without-heartbeat",
            ]
        )
