import os
from importlib import import_module

from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application

from reins.core.db.security import require_confined_role

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reins.site.settings")

_http = get_asgi_application()
require_confined_role()

application = ProtocolTypeRouter(
    {"http": _http, "websocket": AuthMiddlewareStack(URLRouter(import_module("reins.site.urls").sockets))}
)
