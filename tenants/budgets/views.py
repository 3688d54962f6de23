from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from msgspec.structs import asdict

from reins.core.errors import Invalid
from tenants.budgets import actions, export, usage
from tenants.budgets.costs import Costs, RangeForm
from tenants.budgets.forms import ACTIONS, BudgetForm, PriceForm
from tenants.budgets.models import Budget, Price
from tenants.budgets.spec import Policy
from tenants.pages import ActionPage, FormPage, Page, TemplatePage
from tenants.roles import Permission

BREAKDOWNS = {"agent": _("Agent"), "model": _("Model"), "user": _("User"), "tool": _("Tool")}
SAVINGS = {
    "history": _("History windows"),
    "summary": _("Summaries"),
    "prefix": _("Cached prompt prefixes"),
    "cache": _("Cached answers"),
    "loop": _("Stopped loops"),
}


class CostsPage(TemplatePage):
    permission = Permission.VIEW_RUNS
    template_name = "budgets/costs.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        form = RangeForm(self.request.GET)
        costs = Costs.asked({} if form.errors else self.request.GET, self.actor)
        days, savings = costs.days(), costs.savings()
        return super().get_context_data(
            filter={"form": form},
            costs=costs,
            total=costs.total(),
            steps=costs.by("step"),
            breakdowns=[(label, costs.by(group)) for group, label in BREAKDOWNS.items()],
            days=[day for day in reversed(days) if day.calls],
            chart=[[day.name for day in days], [float(day.cost_usd) for day in days]],
            savings=[(SAVINGS.get(kind, kind), usd) for kind, usd in savings.items()],
            saved=sum(savings.values()),
            near=usage.near(),
            **kwargs,
        )


class Export(Page):
    def get(self, request: HttpRequest) -> HttpResponseBase:
        return export.download(Costs.asked(request.GET, self.actor))


class BudgetsPage(TemplatePage):
    permission = Permission.VIEW_RUNS
    template_name = "budgets/budgets.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(fullest=[usages[0] for usages in usage.current().values()], **kwargs)


class BudgetPage(TemplatePage):
    queryset = Budget.objects.all()
    template_name = "budgets/budget.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        then = ACTIONS[self.object.policy.then or ""]
        return super().get_context_data(usages=usage.current()[self.object][:200], then=then, **kwargs)


class EditBudget(FormPage):
    queryset = Budget.objects.all()
    permission = Permission.MANAGE_BUDGETS
    form_class = BudgetForm
    template_name = "budgets/edit.html"

    def get_initial(self) -> dict[str, Any]:
        if self.object is None:
            return asdict(Policy())
        return actions.document_of(self.object) | asdict(self.object.policy) | {"target": self.object.target}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["name"].disabled = self.object is not None
        return form

    def save(self, form: BudgetForm) -> HttpResponse:
        saved = actions.save_budget(form.document(), actor=self.actor)
        if self.object is None and saved.result != "created":
            raise Invalid.at("name", str(_("This name is taken.")))
        messages.success(self.request, _("The budget is saved."))
        return redirect(saved.resource)


class DeleteBudget(ActionPage):
    queryset = Budget.objects.all()

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        actions.delete_budget(self.object, actor=self.actor)
        messages.success(request, _("The budget is deleted."))
        return redirect("budgets")


class PricesPage(FormPage):
    permission = Permission.VIEW_RUNS
    form_class = PriceForm
    template_name = "budgets/prices.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(prices=Price.objects.visible_to(self.actor).order_by("kind", "tool"), **kwargs)

    def save(self, form: PriceForm) -> HttpResponse:
        actions.set_price(**form.cleaned_data, actor=self.actor)
        messages.success(self.request, _("The price is set."))
        return redirect("prices")
