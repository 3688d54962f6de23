from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from reins.core.errors import Conflict
from runs.approvals import actions, notices
from runs.approvals.cards import APPROVALS, cards
from runs.approvals.forms import EditForm, NoticesForm
from runs.models import Approval, NoticePreference
from runs.pages.forms import DecisionForm, refusal_of
from runs.pages.requests import id_in
from tenants.pages import ActionPage, FormPage, TemplatePage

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
        mine = status == Approval.Status.PENDING and "mine" in self.request.GET
        if mine:
            me = self.actor.member
            listed = listed.addressed_to(self.actor).filter(Q(claimed_by=None) | Q(claimed_by=me))
            listed = listed.exclude(endorsed_by=me).filter(
                Q(confirm=Approval.Confirm.REQUESTER) | ~Q(run__requester=me)
            )
        page = Paginator(listed, PER_PAGE).get_page(self.request.GET.get("page"))
        shown = cards([*just_decided, *page], self.actor)
        return super().get_context_data(
            status=status,
            mine=mine,
            notice_mode=settings.EMAIL_HOST and notices.mode_of(self.actor),
            notice_modes=NoticePreference.Mode.choices,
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
        actions.decide(self.object, hashed, approve=approve, reason=reason, values=values, actor=self.actor)
        if "stay" in request.POST:
            return self.back(self.object.run)
        query = {"decided": self.object.pk} | ({"mine": 1} if "mine" in request.POST else {})
        return redirect(f"{reverse('approvals')}?{urlencode(query)}")


class ApprovalPage(TemplatePage):
    """One call, with each approval that it has had: an edit or a twin opens another."""

    template_name = "runs/approval.html"
    queryset = APPROVALS

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        every = APPROVALS.filter(run=self.object.run_id, call=self.object.call).order_by("-created_at")
        return super().get_context_data(cards=cards(list(every), self.actor))


class Edit(FormPage):
    template_name = "runs/approval_edit.html"
    queryset = APPROVALS
    form_class = EditForm

    def get_form_kwargs(self) -> dict[str, Any]:
        [self.card] = cards([self.object], self.actor)
        if self.object.status != Approval.Status.PENDING:
            raise Conflict(_("This call is already %(status)s.") % {"status": self.object.status})
        if self.card.obstacle or self.card.tool is None or self.object.confirm == Approval.Confirm.REQUESTER:
            raise Conflict(self.card.obstacle or _("This can be approved or rejected, but not edited."))
        given = {"schema": self.card.tool.spec.offered_input, "arguments": self.card.arguments}
        return super().get_form_kwargs() | given | {"initial": {"hash": self.object.hash}}

    def save(self, form: EditForm) -> HttpResponse:
        given = form.cleaned_data
        actions.edit(self.object, given["hash"], form.edited, reason=given["reason"], actor=self.actor)
        return redirect(self.object)


class Claim(ActionPage):
    queryset = APPROVALS

    def perform(self) -> str:
        actions.claim(self.object, actor=self.actor)
        return _("You have claimed the call.")


class Release(ActionPage):
    queryset = APPROVALS

    def perform(self) -> str:
        actions.release(self.object, actor=self.actor)
        return _("The call is open to everyone again.")


class Reassign(ActionPage):
    queryset = APPROVALS

    def perform(self) -> str:
        actions.reassign(self.object, self.request.POST.get("to", ""), actor=self.actor)
        return _("The call is now with %(person)s.") % {"person": self.object.claimed_by}


class ChooseNotices(ActionPage):
    def perform(self) -> str:
        form = NoticesForm(self.request.POST)
        if not form.is_valid():
            raise refusal_of(form)
        notices.choose_mode(form.cleaned_data["mode"], actor=self.actor)
        return _("Your choice has been saved.")
