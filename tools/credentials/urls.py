from django.urls import path

from tenants.api.base import routes
from tools.credentials import views
from tools.credentials.api import Connections

pages = [
    path(".well-known/jwks.json", views.jwks, name="jwks"),
    path("connections", views.Connections.as_view(), name="connections"),
    path("connections/callback", views.Callback.as_view(), name="connection-callback"),
    path("connections/<uuid:pk>/end", views.Disconnect.as_view(), name="connection-end"),
]
api = routes(connections=Connections)
