from importlib import import_module

from django.apps import AppConfig


class Runs(AppConfig):
    name = "runs"

    def ready(self) -> None:
        # These register periodic jobs and a signal, and are not apps of their own.
        import_module("runs.approvals.jobs")
        import_module("runs.scopes.actions")
