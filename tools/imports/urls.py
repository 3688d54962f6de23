from django.urls import path

from tools.imports import views
from tools.imports.api import ToolImport

pages = [
    path("tools/import", views.Upload.as_view(), name="tool-import"),
    path("tools/import/preview", views.Preview.as_view(), name="tool-import-preview"),
]
api = [path("tools/import", ToolImport.as_view({"post": "create"}), name="tools-import")]
