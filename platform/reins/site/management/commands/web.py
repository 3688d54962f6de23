from argparse import ArgumentParser
from typing import Any

import uvicorn
from django.core.management import BaseCommand

from reins.site.services import ports


class Command(BaseCommand):
    help = "Serves the pages and the API."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=ports.port_number, default=8000)
        parser.add_argument("--host", default=ports.LOOPBACK, help="the address to listen on (default: loopback)")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        ports.listen(port, host).close()
        uvicorn.run(
            "reins.site.asgi:application",
            host=host,
            port=port,
            workers=1,
            lifespan="off",
            # Query strings hold what people searched for, and at INFO those of WebSockets are logged too.
            access_log=False,
            log_level="warning",
            server_header=False,
            # Streams never end by themselves, and their readers resume.
            timeout_graceful_shutdown=2,
        )
