from importlib import import_module

from django.apps import AppConfig


class SignInConfig(AppConfig):
    name = "tenants.signin"

    def ready(self) -> None:
        import_module("tenants.signin.events")
