from django.contrib import admin

from evals.datasets.models import DatasetVersion
from tenants.support.admin.visits import VersionAdmin


@admin.register(DatasetVersion)
class DatasetVersionAdmin(VersionAdmin):
    list_display = ("__str__", "size", "author", "created_at")
