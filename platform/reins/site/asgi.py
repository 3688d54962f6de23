import os
from importlib import import_module
from typing import Any

import django
from asgiref.sync import sync_to_async
from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase
from django.urls import re_path

from reins.core.db.security import require_confined_role

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reins.site.settings")
django.setup(set_prefix=False)
require_confined_role()

from reins.site.gates import limit_bodies, own_origin_only, refuse_socket  # noqa: E402  (needs the settings)


class OneHopHandler(ASGIHandler):
    """Runs all middleware and the view in one visit to a thread, at half the cost of switching for each.

    Asynchronous streams are still sent from the event loop.
    """

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)


_http: Any = OneHopHandler()
_sockets = URLRouter([*import_module("reins.site.urls").sockets, re_path("", refuse_socket)])  # type: ignore[arg-type]

application = ProtocolTypeRouter(
    {"http": limit_bodies(_http), "websocket": own_origin_only(AuthMiddlewareStack(_sockets))}
)
