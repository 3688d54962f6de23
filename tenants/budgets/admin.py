from django.contrib import admin

from tenants.budgets.models import Budget, Line, Price
from tenants.support.admin.visits import ContentAdmin


@admin.register(Budget)
class BudgetAdmin(ContentAdmin):
    list_display = ("name", "scope", "target", "period", "limit_usd", "limit_tokens")
    fields = readonly_fields = (*list_display, "alert", "near")
    search_fields = ("name",)


@admin.register(Price)
class PriceAdmin(ContentAdmin):
    list_display = fields = readonly_fields = ("kind", "tool", "usd", "number")


@admin.register(Line)
class LineAdmin(ContentAdmin):
    list_display = ("created_at", "kind", "subject", "version", "node", "cost_usd", "estimated")
    list_filter = ("kind",)
    fields = readonly_fields = (*list_display, "run_id", "user", "input_tokens", "output_tokens", "price_version")
    show_full_result_count = False
