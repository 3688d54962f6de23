from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from runs.approvals.actions import decide
from runs.approvals.cards import APPROVALS, cards
from runs.models import Approval
from runs.pages.requests import id_in, note_in
from tenants.pages import ActionPage, TemplatePage

PER_PAGE = 25


class Queue(TemplatePage):
    template_name = "runs/approvals.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        status = self.request.GET.get("status")
        status = status if status in Approval.Status.values else Approval.Status.PENDING
        visible = APPROVALS.visible_to(self.actor)
        just_decided = list(visible.filter(pk=id_in(self.request, "decided")))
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

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        verdict = request.POST.get("verdict")
        if verdict not in ("approve", "reject"):
            messages.error(request, _("Choose Approve or Reject."))
            return self.back()
        hashed, reason = request.POST.get("hash", ""), note_in(request, "reason")
        decide(self.object, hashed, approve=verdict == "approve", reason=reason, actor=self.actor)
        if "stay" in request.POST:
            return self.back(self.object.run)
        return redirect(f"{reverse('approvals')}?{urlencode({'decided': self.object.pk})}")
