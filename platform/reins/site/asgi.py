import os
from importlib import import_module

from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path

from reins.core.db.security import require_confined_role

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reins.site.settings")

_http = get_asgi_application()
require_confined_role()

from reins.site.gates import limit_bodies, own_origin_only, refuse_socket  # noqa: E402  (needs the settings)

_sockets = URLRouter([*import_module("reins.site.urls").sockets, re_path("", refuse_socket)])  # type: ignore[arg-type]

application = ProtocolTypeRouter(
    {"http": limit_bodies(_http), "websocket": own_origin_only(AuthMiddlewareStack(_sockets))}
)
