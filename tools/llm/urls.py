from django.urls import URLPattern, URLResolver

from tenants.api.base import routes
from tools.llm.api import Models

pages: list[URLPattern | URLResolver] = []
api = routes(models=Models)
