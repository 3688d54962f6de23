from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.budgets import views
from tenants.budgets.api import Budgets, Ledger, Prices
from tenants.roles import Permission

pages = [
    path("costs", views.CostsPage.as_view(), name="costs"),
    path("costs/export", views.Export.as_view(), name="costs-export"),
    path("costs/prices", views.PricesPage.as_view(), name="prices"),
    path("costs/budgets", views.BudgetsPage.as_view(), name="budgets"),
    path("costs/budgets/new", views.EditBudget.as_view(), name="budget-new"),
    path("costs/budgets/<uuid:pk>", views.BudgetPage.as_view(), name="budget"),
    path("costs/budgets/<uuid:pk>/edit", views.EditBudget.as_view(), name="budget-edit"),
    path("costs/budgets/<uuid:pk>/delete", views.DeleteBudget.as_view(), name="budget-delete"),
]
api = [path("costs", Ledger.as_view({"get": "costs"})), *routes(budgets=Budgets, prices=Prices, ledger=Ledger)]
menu.add(menu.Entry("govern", 20, _("Costs"), "costs", "coin", Permission.VIEW_RUNS))
