import logging
import os
import time
from typing import Any

from django.core.management import BaseCommand
from django.db import DatabaseError

from tools.knowledge import queue
from tools.knowledge.indexer import index_next

logger = logging.getLogger(__name__)

NICENESS = 5  # runs and pages come first


class Command(BaseCommand):
    help = "Indexes uploaded knowledge. It may be stopped at any moment, and several may run."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        os.nice(NICENESS)
        while True:
            queue.show_life()
            try:
                if not index_next():
                    queue.wait()
            except DatabaseError as error:
                logger.warning("The database failed: %s", error)
                time.sleep(1)
