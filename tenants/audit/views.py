from typing import Any
from urllib.parse import urlencode

import msgspec
from django.apps import apps
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import content_disposition_header

from reins.core.documents import dump_yaml
from reins.core.errors import Invalid
from tenants.audit import actions, chain, export, history
from tenants.audit.filters import EntryPageFilter
from tenants.audit.models import Entry, Seal
from tenants.audit.tables import EntryTable
from tenants.models import TenantModel
from tenants.pages import ListPage, Page, TemplatePage
from tenants.roles import Permission

# What the receipt's own layout shows. Anything else in it is listed below that.
_RECEIPT = (
    "message",
    "end_user",
    "agent",
    "tool",
    "call",
    "arguments",
    "hash",
    "approvers",
    "evidence",
    "result",
    "release",
)


class AuditLog(ListPage):
    template_name = "audit/list.html"
    queryset = Entry.objects.order_by("-created_at", "-id")
    table_class = EntryTable
    filterset_class = EntryPageFilter
    permission = Permission.VIEW_AUDIT

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(status=chain.status(self.actor.tenant), **kwargs)


class Search(Page):
    def post(self, request: HttpRequest) -> HttpResponse:
        try:
            match = actions.search(request.POST.get("value", ""), actor=self.actor)
        except Invalid as error:
            messages.error(request, error.problems[0].message)
            return redirect("audit")
        return redirect(f"{reverse('audit')}?{urlencode({'match': match})}")


class Export(Page):
    def get(self, request: HttpRequest) -> StreamingHttpResponse:
        return export.download(request.GET, self.actor)


class ExportHead(Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        head = actions.export_head(actor=self.actor)
        name = content_disposition_header(True, f"audit-head-{head.tenant}-{head.position}.json")
        body = msgspec.json.encode(head) + b"\n"
        return HttpResponse(body, content_type="application/json", headers={"Content-Disposition": name})


class EntryPage(TemplatePage):
    template_name = "audit/entry.html"
    queryset = Entry.objects.select_related("key")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        entry, subject = self.object, self._subject()
        family = [each for each in (subject, getattr(subject, "resource", None)) if each]
        tracked = next((each for each in family if each._meta.model_name in history.tracked()), None)
        laid_out = ("before", "after", "self_decided", *(_RECEIPT if entry.is_receipt else ()))
        return super().get_context_data(
            seal=Seal.objects.filter(entry_id=entry.pk).first(),
            linked=next((each for each in family if hasattr(each, "get_absolute_url")), None),
            history_url=tracked and reverse("history", args=[tracked._meta.model_name, tracked.pk]),
            before=_as_text(entry.details.get("before")),
            after=_as_text(entry.details.get("after")),
            rest={name: value for name, value in entry.details.items() if name not in laid_out and value != ""},
            **kwargs,
        )

    def _subject(self) -> Model | None:
        models = {model._meta.label_lower: model for model in apps.get_models() if issubclass(model, TenantModel)}
        model: Any = models.get(self.object.subject_type)
        return model and model.objects.visible_to(self.actor).filter(pk=self.object.subject_id).first()  # type: ignore[no-any-return]


def _as_text(value: Any) -> str:
    return "" if value is None else dump_yaml([value])


class HistoryPage(TemplatePage):
    template_name = "audit/history.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        self.object = history.find(kwargs["kind"], kwargs["pk"], self.actor)
        page = Paginator(history.records(self.object), 50).get_page(self.request.GET.get("page"))
        changes = history.changes(self.object, list(page), self.actor)
        return super().get_context_data(page=page, changes=changes, **kwargs)
