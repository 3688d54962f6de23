from importlib import import_module

from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "reins.site"

    def ready(self) -> None:
        import_module("reins.site.celery")
