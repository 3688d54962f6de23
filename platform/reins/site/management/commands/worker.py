import os
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from reins.site.celery import app


class Command(BaseCommand):
    help = "Executes runs. SIGTERM lets the work in progress finish."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--threads", type=int, default=128, help="runs at once (default: 128)")

    def handle(self, *args: Any, threads: int, **options: Any) -> None:
        if threads < 1:
            raise CommandError("--threads must be at least 1.")
        app.worker_main(
            [
                "--quiet",
                "worker",
                "--pool=threads",
                f"--concurrency={threads}",
                "--queues=runs",
                f"--hostname=worker-{os.getpid()}@%h",
                # Leases in PostgreSQL say which workers are alive.
                "--without-gossip",
                "--without-mingle",
                "--without-heartbeat",
            ]
        )
