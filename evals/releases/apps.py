from django.apps import AppConfig


class Releases(AppConfig):
    name = "evals.releases"

    def ready(self) -> None:
        from agents.actions import releasing
        from evals.releases import actions, routing
        from runs.routing import router

        releasing.request, releasing.install = actions.request_release, actions.install
        router.choose, router.orders = routing.choose, routing.orders
