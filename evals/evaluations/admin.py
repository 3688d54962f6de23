from django.contrib import admin

from evals.evaluations.models import Evaluation
from tenants.support.admin.visits import ContentAdmin


@admin.register(Evaluation)
class EvaluationAdmin(ContentAdmin):
    list_display = ("version", "status", "baseline", "attempt", "total", "cost_usd", "created_at")
    fields = (*list_display, "manifest_hash", "gate_hash", "reasons", "metrics")
    list_select_related = ("version__resource", "baseline__resource")
    list_filter = ("status",)
