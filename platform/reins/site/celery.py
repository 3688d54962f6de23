import os
from typing import Any

from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reins.site.settings")

app = Celery("reins")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@signals.setup_logging.connect
def keep_masked_logging(**_: Any) -> None:
    """With a receiver here, Celery installs no handlers of its own."""
