from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from reins.site.demo.shop import Server
from reins.site.services import ports


class Command(BaseCommand):
    help = "Serves the demo's shop on loopback: GET /orders/ID, GET /refunds and POST /refunds."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=ports.port_number, required=True)

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        with Server(ports.free_port(port), settings.HOME / "demo-shop.sqlite3") as server, suppress(KeyboardInterrupt):
            server.serve_forever()
