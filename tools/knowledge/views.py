from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from reins.core.errors import Invalid
from tenants.acting import acting
from tenants.pages import ActionPage, FormPage, ListPage, Page, TemplatePage
from tenants.resources.views import LISTED_VERSIONS, YamlPage
from tenants.roles import Permission
from tools.knowledge import access, actions, overview, publishing, reading
from tools.knowledge.forms import AccessForm, NewBaseForm, PlaceForm, SearchForm, UploadForm
from tools.knowledge.models import Document, KnowledgeBase, Upload
from tools.knowledge.search import Found
from tools.knowledge.tables import BaseTable, DocumentTable, NameFilter

LISTED_UPLOADS = 50
SHOWN_RESULTS = 10


def _place(request: HttpRequest) -> dict[str, Any]:
    form = PlaceForm(request.GET)
    if not form.is_valid():
        raise Http404
    return form.cleaned_data


class BaseList(ListPage):
    queryset = KnowledgeBase.objects.order_by("name")
    table_class = BaseTable
    filterset_class = NameFilter
    template_name = "knowledge/bases.html"

    def get_queryset(self) -> QuerySet[Any]:
        return overview.with_status(super().get_queryset(), self.actor)


class NewBase(FormPage):
    permission = Permission.EDIT_KNOWLEDGE
    form_class = NewBaseForm
    template_name = "knowledge/new.html"

    def save(self, form: NewBaseForm) -> HttpResponse:
        if KnowledgeBase.objects.filter(name=form.cleaned_data["name"]).exists():
            raise Invalid.at("name", _("This name is taken."))
        saved = publishing.save_base(form.cleaned_data, based_on=0, actor=self.actor)
        return redirect("knowledge-upload", saved.resource.pk)


class Settings(YamlPage):
    model = KnowledgeBase
    queryset = KnowledgeBase.objects.all()
    template_name = "knowledge/settings.html"


class Documents(ListPage):
    queryset = KnowledgeBase.objects.all()
    table_class = DocumentTable
    filterset_class = NameFilter
    template_name = "knowledge/documents.html"

    def get_queryset(self) -> QuerySet[Any]:
        return overview.with_revision(self.object.documents.visible_to(self.actor).order_by("name"))

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        waiting = self.object.uploads.visible_to(self.actor).order_by("-state", "created_at", "id")
        standing = overview.with_status(KnowledgeBase.objects.filter(pk=self.object.pk), self.actor).get()
        return super().get_context_data(uploads=waiting[:LISTED_UPLOADS], standing=standing, **kwargs)


class UploadFiles(FormPage):
    queryset = KnowledgeBase.objects.all()
    permission = Permission.EDIT_KNOWLEDGE
    form_class = UploadForm
    template_name = "knowledge/upload.html"

    def save(self, form: UploadForm) -> HttpResponse:
        count = len(actions.upload(self.object, form.cleaned_data["file"], rights=form.rights(), actor=self.actor))
        messages.success(self.request, ngettext("Received %(n)d file.", "Received %(n)d files.", count) % {"n": count})
        return redirect(self.object)


class Console(Page):
    """Questions are posted, so that they stay out of addresses and access logs."""

    queryset = KnowledgeBase.objects.all()

    def _form(self, data: Any) -> SearchForm:
        numbers = self.object.versions.order_by("-number").values_list("number", flat=True)[:LISTED_VERSIONS]
        return SearchForm(data, numbers=list(numbers))

    def _render(self, form: SearchForm, found: Found | None = None) -> str:
        with acting(self.actor):
            context = {"object": self.object, "form": form, "found": found}
            return render_to_string("knowledge/search.html", context, self.request)

    def get(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        return HttpResponse(self._render(self._form(None)))

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        form, response = self._form(request.POST), HttpResponse()

        def show(found: Found | None) -> None:
            response.content = self._render(form, found)

        if form.is_valid():
            try:
                actions.search_base(self.object, show, **form.cleaned_data, top_k=SHOWN_RESULTS, actor=self.actor)
            except Invalid as error:
                form.add_error(error.problems[0].field, error.problems[0].message)
        if form.errors:
            show(None)
        return response


class Versions(TemplatePage):
    queryset = KnowledgeBase.objects.all()
    template_name = "knowledge/versions.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        base, place = self.object, _place(self.request)
        unpublished = base.generation > base.newest.generation
        number = place["version"] or (None if unpublished else base.newest.number)
        return super().get_context_data(
            changes=publishing.compare(base, self.actor, number, place["since"]),
            most=publishing.MOST_CHANGES,
            version=base.versions.filter(number=number).first(),
            since=place["since"],
            unpublished=unpublished,
            versions=base.versions.select_related("author").order_by("-number")[:LISTED_VERSIONS],
            dependents=overview.dependents(base, self.actor),
            **kwargs,
        )


class Publish(ActionPage):
    queryset = KnowledgeBase.objects.all()

    def perform(self) -> str:
        saved = publishing.publish(self.object, actor=self.actor)
        if saved.result == "unchanged":
            return _("Nothing has changed since %(version)s.") % {"version": saved.version}
        return _("Published %(version)s. An agent gets it when it is saved again.") % {"version": saved.version}


class DocumentPage(TemplatePage):
    queryset = Document.objects.select_related("base")
    template_name = "knowledge/document.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        document, place = self.object, _place(self.request)
        may_read = access.readable([document.pk], self.actor)
        return super().get_context_data(
            excerpt=reading.excerpt(document, self.actor, place["revision"], place["start"] or 0) if may_read else None,
            rights=access.shown([document])[document.pk],
            revisions=document.revisions.select_related("author").order_by("-number")[:LISTED_VERSIONS],
            may_see_base=KnowledgeBase.objects.visible_to(self.actor).filter(pk=document.base_id).exists(),
            **kwargs,
        )


class Download(Page):
    queryset = Document.objects.all()

    def get(self, request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        return reading.original(self.object, self.actor, _place(request)["revision"])


class DocumentAccess(FormPage):
    queryset = Document.objects.select_related("base")
    form_class = AccessForm
    template_name = "knowledge/access.html"

    def get_form(self, form_class: Any = None) -> Any:
        self.actor.require(Permission.EDIT_KNOWLEDGE, self.object.base)
        form, shown = super().get_form(form_class), access.shown([self.object])[self.object.pk]
        form.initial = shown | {"audience": "everyone" if shown["everyone"] else "named"}
        if shown["end_user_count"]:
            hint = _("%(count)d are named already. They stay, unless you enter a new list here.")
            form.fields["end_users"].help_text = hint % {"count": shown["end_user_count"]}
        return form

    def save(self, form: AccessForm) -> HttpResponse:
        actions.set_access(
            self.object, form.rights(), keep_end_users=not form.cleaned_data["end_users"], actor=self.actor
        )
        messages.success(self.request, _("Saved. It applies to every version now."))
        return redirect(self.object)


class Revoke(ActionPage):
    queryset = Document.objects.select_related("base")

    def perform(self) -> str:
        revoked = "restore" not in self.request.POST
        actions.set_revoked(self.object, revoked=revoked, actor=self.actor)
        return _("Revoked in every version.") if revoked else _("Restored.")


class Delete(ActionPage):
    queryset = Document.objects.select_related("base")

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        actions.delete_document(self.object, actor=self.actor)
        messages.success(request, _("Deleted %(name)s from every version.") % {"name": self.object.name})
        return redirect(self.object.base)


class Retry(ActionPage):
    queryset = Upload.objects.select_related("base")

    def perform(self) -> str:
        actions.retry_upload(self.object, actor=self.actor)
        return _("%(name)s is queued again.") % {"name": self.object.name}


class Remove(ActionPage):
    queryset = Upload.objects.select_related("base")

    def perform(self) -> str:
        actions.remove_upload(self.object, actor=self.actor)
        return _("Removed %(name)s.") % {"name": self.object.name}
