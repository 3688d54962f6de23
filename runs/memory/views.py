from typing import Any

import django_tables2 as tables
from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from reins.core.tables import StatusColumn, Table, TimeColumn
from runs.memory import actions
from runs.memory.models import LONGEST, Memory
from tenants.pages import ActionPage, FormPage, ListPage


class MemoryTable(Table):
    text = tables.Column(_("What you said"))
    kind = tables.Column(_("Kind"))
    agent = tables.Column(_("Agent"))
    environment = StatusColumn(_("Environment"))
    source = tables.TemplateColumn(verbose_name=_("Source"), template_name="memory/source.html")
    expires_at = TimeColumn(_("Expires"))
    buttons = tables.TemplateColumn(
        verbose_name=_("Actions"),
        template_name="memory/buttons.html",
        attrs={"th": {"class": "text-end"}, "td": {"class": "text-end text-nowrap"}},
    )


class MemoryList(ListPage):
    table_class = MemoryTable
    template_name = "memory/list.html"

    def get_queryset(self) -> QuerySet[Memory]:
        return actions.memories_of("", self.actor).select_related("agent").order_by("-id")


class CorrectionForm(forms.Form):
    text = forms.CharField(label=_("What to remember"), max_length=LONGEST, widget=forms.Textarea({"rows": 4}))


class Correct(FormPage):
    queryset = Memory.objects.select_related("agent")
    form_class = CorrectionForm
    template_name = "memory/correct.html"

    def get_initial(self) -> dict[str, Any]:
        return {"text": self.object.text}

    def save(self, form: CorrectionForm) -> HttpResponse:
        actions.correct_memory(self.object, **form.cleaned_data, actor=self.actor)
        messages.success(self.request, _("The memory is corrected."))
        return redirect("memories")


class Forget(ActionPage):
    queryset = Memory.objects.all()

    def perform(self) -> str:
        actions.forget_memory(self.object, actor=self.actor)
        return str(_("The memory is deleted."))


class ForgetEverything(ActionPage):
    def perform(self) -> str:
        count = actions.forget_everything(actor=self.actor)
        return ngettext("%d memory is deleted.", "%d memories are deleted.", count) % count
