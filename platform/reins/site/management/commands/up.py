import os
import signal
import sys
from argparse import ArgumentParser
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import django
import urllib3
from django.core.management import BaseCommand, call_command
from django.db import connections

from reins.site.home import Home
from reins.site.services import ports
from reins.site.services.child import Child
from reins.site.services.servers import start_servers
from reins.site.services.supervisor import Supervisor, supervise


class Command(BaseCommand):
    help = "Runs all of Reins on this machine until Ctrl-C: PostgreSQL, Valkey, web, workers, indexer, scheduler."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=ports.port_number, default=8000, help="on loopback (default: 8000)")
        parser.add_argument("--no-demo", action="store_true", help="do not load or run the demo shop")
        parser.add_argument(
            "--workers", type=int, choices=range(1, 17), default=1, metavar="N", help="worker processes (default: 1)"
        )
        parser.add_argument(
            "--batch-worker", action="store_true", help="give batch runs a process of their own, at a lower priority"
        )

    def handle(self, *args: Any, port: int, no_demo: bool, workers: int, batch_worker: bool, **options: Any) -> None:
        signal.signal(signal.SIGINT, _interrupt)
        signal.signal(signal.SIGTERM, _interrupt)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
            signal.signal(signal.SIGHUP, _interrupt)
        home = Home.from_environment()
        with suppress(KeyboardInterrupt):
            home.prepare()
            with supervise(home, self._say) as supervisor:
                try:
                    self._start(supervisor, port, demo=not no_demo, workers=workers, batch_worker=batch_worker)
                    supervisor.run_forever()
                except KeyboardInterrupt:
                    self._say("Stopping. Press Ctrl-C again not to wait for calls in progress.")
        self._say("Stopped.")

    def _start(self, supervisor: Supervisor, port: int, *, demo: bool, workers: int, batch_worker: bool) -> None:
        home, url = supervisor.home, f"http://{ports.LOOPBACK}:{ports.free_port(port)}"
        os.environ["REINS_HOME"] = str(home.path)
        os.environ["REINS_URL"] = os.environ.get("REINS_URL") or url
        commands = {"web": ["web", "--port", str(port)], "scheduler": ["scheduler"], "indexer": ["indexer"]}
        lanes = ["--lanes", "key", "interactive"] if batch_worker else []
        commands |= {f"worker{number}": ["worker", *lanes] for number in range(1, workers + 1)}
        if batch_worker:
            commands[f"worker{workers + 1}"] = ["worker", "--lanes", "batch", "--threads", "32"]
        if demo:
            shop_port = ports.demo_shop_port(home)
            os.environ["REINS_DEMO_SHOP_URL"] = f"http://{ports.LOOPBACK}:{shop_port}"
            commands["demo_shop"] = ["demo_shop", "--port", str(shop_port)]

        self._say(f"Data, keys and logs are in {home.path}")
        start_servers(supervisor)
        self._prepare_data(url, demo=demo)

        self._say("Starting the web server, workers and scheduler")
        ports.free_port(port)  # Were it taken meanwhile, another program's answer could pass for ours.
        # -P keeps the current folder from shadowing our packages, and -u keeps the logs current.
        reins = [sys.executable, "-P", "-u", "-m", "reins.site.cli"]
        supervisor.start(*(Child(home, name, [*reins, *arguments]) for name, arguments in commands.items()))
        supervisor.wait_until(lambda: _is_ready(url), f"{url}/readyz")
        if demo:
            supervisor.wait_until(lambda: ports.accepts(shop_port), "The demo shop")
        self._say(f"Reins is ready at {url} (Ctrl-C stops it)")

    def _prepare_data(self, url: str, *, demo: bool) -> None:
        """In this process, so that first passwords reach the terminal and no log."""
        self._say("Migrating the database")
        django.setup()
        call_command("migrate", verbosity=0)
        call_command("add_platform_operator", "--if-none")
        if demo:
            call_command("load_demo", "--url", url)
        for connection in connections.all(initialized_only=True):
            connection.close()
            connection.close_pool()  # type: ignore[attr-defined]

    def _say(self, line: str) -> None:
        with suppress(OSError):  # The terminal may be gone, and the children still need tending.
            self.stdout.write(line)
            self.stdout.flush()


def _interrupt(*_: object) -> None:
    # make passes on a signal that its whole group got, and the echo must not cut the orderly stop short.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _is_ready(url: str) -> bool:
    try:
        return urllib3.request("GET", f"{url}/readyz", retries=False, timeout=5).status == HTTPStatus.OK
    except urllib3.exceptions.HTTPError:
        return False
