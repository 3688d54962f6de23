import logging
import signal
import threading
from typing import Any

from django.core.management import BaseCommand
from django.utils.module_loading import autodiscover_modules

from reins.core.db.scope import briefly
from reins.core.db.security import require_confined_role
from reins.core.periodic import JOBS, Job

logger = logging.getLogger(__name__)


def repeat(job: Job, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            with briefly():
                job.run()
        except Exception:
            logger.exception("The job %s failed, and will run again.", job.run.__name__)
        stopping.wait(job.seconds)


class Command(BaseCommand):
    help = "Runs the periodic jobs, such as waking runs that are due or have lost their worker."
    requires_system_checks = ()

    def handle(self, *args: Any, **options: Any) -> None:
        require_confined_role()
        autodiscover_modules("tasks")
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        # A thread each, and not Celery's beat: recovery must not wait behind a slow job or a full queue.
        threads = [threading.Thread(target=repeat, args=(job, stopping)) for job in JOBS]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
