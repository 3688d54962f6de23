from django.urls import URLPattern, URLResolver

from agents.api import Agents, Versions
from tenants.api.base import routes

pages: list[URLPattern | URLResolver] = []
api = routes(agents=Agents, versions=Versions)
