"""The base of every portal page."""

from typing import Any, ClassVar

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import SimpleTemplateResponse, TemplateResponse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.generic import FormView, TemplateView, View
from django_filters.filterset import FilterSet
from django_tables2 import RequestConfig, Table
from django_tables2.paginators import LazyPaginator

from reins.core.errors import Denied, Refusal
from tenants.acting import acting
from tenants.actors import Actor
from tenants.identity import actor_for_session
from tenants.models import User
from tenants.roles import Permission


class Page(View):
    """Runs and renders as the signed-in person, inside their tenant's scope.

    With a `queryset` and a `pk` in the route, `object` is looked up through `visible_to` before anything else.
    """

    actor: Actor
    object: Any = None
    queryset: ClassVar[QuerySet[Any] | None] = None
    permission: ClassVar[Permission | None] = None

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not isinstance(request.user, User):
            return redirect_to_login(request.get_full_path())
        actor = actor_for_session(request.user, request.session)
        if actor is None:
            return TemplateResponse(request, "tenants/no_tenant.html", status=403)
        self.actor = request.actor = actor  # type: ignore[attr-defined]
        with acting(actor):
            try:
                with acting(actor):
                    response = self._handle(request, *args, **kwargs)
            except Refusal as refusal:
                response = self.refused(refusal)
            # Querysets in templates are lazy, and the scope is about to end.
            return response.render() if isinstance(response, SimpleTemplateResponse) else response

    def _handle(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if self.queryset is not None and "pk" in kwargs:
            self.object = self.find(self.queryset, kwargs["pk"])
        if self.permission:
            self.actor.require(self.permission, getattr(self.object, "resource", self.object))
        return super().dispatch(request, *args, **kwargs)

    def find(self, queryset: QuerySet[Any], pk: object) -> Any:
        return get_object_or_404(queryset.visible_to(self.actor), pk=pk)  # type: ignore[attr-defined]

    def refused(self, refusal: Refusal) -> HttpResponse:
        return TemplateResponse(self.request, "refused.html", {"refusal": refusal}, status=refusal.status)

    def back(self, fallback: Any = "/") -> HttpResponse:
        referrer = self.request.headers.get("Referer", "")
        ours = url_has_allowed_host_and_scheme(referrer, {self.request.get_host()})
        return redirect(referrer if ours else fallback)


class TemplatePage(Page, TemplateView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(object=self.object, **kwargs)


class ListPage(TemplatePage):
    table_class: ClassVar[type[Table]]
    filterset_class: ClassVar[type[FilterSet] | None] = None

    def get_queryset(self) -> QuerySet[Any]:
        return self.queryset.visible_to(self.actor)  # type: ignore[union-attr, no-any-return]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        rows = self.get_queryset()
        filters = self.filterset_class and self.filterset_class(self.request.GET, rows, request=self.request)
        table = self.table_class(filters.qs if filters else rows)
        # Lazy, because counting every row is what makes long lists slow.
        RequestConfig(self.request, paginate={"per_page": 50, "paginator_class": LazyPaginator}).configure(table)
        return super().get_context_data(table=table, filter=filters, **kwargs)


class FormPage(Page, FormView[Any]):
    """Shows an action's refusal on the form, beside the field that it names, with what was typed."""

    def save(self, form: Any) -> HttpResponse:
        raise NotImplementedError

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(object=self.object, **kwargs)

    def form_valid(self, form: BaseForm) -> HttpResponse:
        try:
            with acting(self.actor):
                return self.save(form)
        except Denied:
            raise
        except Refusal as refusal:
            for problem in refusal.problems:
                known = problem.field in form.fields and not problem.document
                form.add_error(problem.field if known else None, problem.message if known else str(problem))
            if not refusal.problems:
                form.add_error(None, str(refusal))
            return self.form_invalid(form)


class ActionPage(Page):
    """A button. `perform` calls one action and returns what to tell the person."""

    def perform(self) -> str:
        raise NotImplementedError

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        messages.success(request, self.perform())
        return self.back()

    def refused(self, refusal: Refusal) -> HttpResponse:
        if isinstance(refusal, Denied):
            return super().refused(refusal)
        messages.error(self.request, str(refusal))
        return self.back()
