from django.urls import URLPattern, URLResolver

from tenants.api.base import routes
from tools.registry.api import Tools, ToolVersions

pages: list[URLPattern | URLResolver] = []
api = routes(tools=Tools, tool_versions=ToolVersions)
