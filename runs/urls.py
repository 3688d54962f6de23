from django.urls import URLPattern, URLResolver

from runs.api import Approvals, Runs
from tenants.api.base import routes

pages: list[URLPattern | URLResolver] = []
api = routes(runs=Runs, approvals=Approvals)
sockets: list[URLPattern] = []
