from django.urls import URLPattern, URLResolver

from tenants.api.base import routes
from tenants.resources.api import Apply

pages: list[URLPattern | URLResolver] = []
api = routes(apply=Apply)
