from importlib import import_module

from django.apps import AppConfig


class Rehearsals(AppConfig):
    name = "runs.rehearsals"

    def ready(self) -> None:
        import_module("runs.engine.events.rehearsal")  # so that every process can read these events
