from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from runs.approvals.actions import decide
from runs.approvals.cards import APPROVALS, cards
from runs.models import Approval
from runs.pages.forms import DecisionForm, refusal_of
from runs.pages.requests import id_in
from tenants.pages import ActionPage, TemplatePage

PER_PAGE = 25


class Queue(TemplatePage):
    template_name = "runs/approvals.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        status = self.request.GET.get("status")
        status = status if status in Approval.Status.values else Approval.Status.PENDING
        visible = APPROVALS.visible_to(self.actor)
        decided = id_in(self.request, "decided")
        just_decided = list(visible.filter(pk=decided)) if decided else []
        # Oldest first while they wait, so that a new one never moves the card under someone's pointer.
        listed = visible.filter(status=status).order_by("id" if status == Approval.Status.PENDING else "-id")
        listed = listed.exclude(pk__in=[each.pk for each in just_decided])
        page = Paginator(listed, PER_PAGE).get_page(self.request.GET.get("page"))
        shown = cards([*just_decided, *page], self.actor)
        return super().get_context_data(
            status=status,
            statuses=Approval.Status.choices,
            waiting=visible.filter(status=Approval.Status.PENDING).count(),
            page=page,
            receipts=shown[: len(just_decided)],
            cards=shown[len(just_decided) :],
        )


class Decide(ActionPage):
    queryset = APPROVALS

    def _answers(self) -> dict[str, Any] | None:
        [card] = cards([self.object], self.actor)
        form = None if card.obstacle else card.form(self.request.POST)
        if form and not form.is_valid():
            raise refusal_of(form)
        return form.given if form else None

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        form = DecisionForm(request.POST)
        if not form.is_valid():
            raise refusal_of(form)
        approve, hashed, reason = form.data["verdict"] == "approve", form.data["hash"], form.cleaned_data["reason"]
        values = self._answers() if approve else None
        decide(self.object, hashed, approve=approve, reason=reason, values=values, actor=self.actor)
        if "stay" in request.POST:
            return self.back(self.object.run)
        return redirect(f"{reverse('approvals')}?{urlencode({'decided': self.object.pk})}")
