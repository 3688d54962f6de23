"""The admin's pages of a tenant's content. They exist only under a support grant, and each request is a logged use."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar

from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.template.response import SimpleTemplateResponse
from django.urls import URLPattern
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from reins.core.db.scope import tenant_scope
from reins.core.documents import dump_yaml
from reins.core.masking import mask_json
from tenants.models import Tenant
from tenants.support.admin.base import Admin, operator_of
from tenants.support.grants import use_grant, visitor
from tenants.support.models import SupportGrant

SESSION_VISIT = "support_tenant"

View = Callable[..., HttpResponseBase]


def visited(request: HttpRequest) -> Tenant | None:
    """The tenant that the operator chose to look inside, while their grant there is in force."""
    if not hasattr(request, "visited"):
        chosen = request.session.get(SESSION_VISIT)
        tenant = Tenant.objects.filter(pk=chosen).first() if chosen else None
        if tenant:
            with tenant_scope(tenant.pk):
                tenant = tenant if SupportGrant.objects.active().filter(operator=request.user.pk).exists() else None
        request.visited = tenant  # type: ignore[attr-defined]
    return request.visited  # type: ignore[attr-defined, no-any-return]


def is_visiting(request: HttpRequest) -> bool:
    return visited(request) is not None


def banner(request: HttpRequest) -> list[str] | None:
    tenant = visited(request)
    return [_("Inside %(tenant)s: each page is logged") % {"tenant": tenant}, "warning"] if tenant else None


def source(data: Any) -> str:
    return format_html('<pre class="font-mono text-xs whitespace-pre-wrap">{}</pre>', dump_yaml([data]))


class ContentAdmin(Admin):
    ordering = ("-id",)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return super().has_module_permission(request) and is_visiting(request)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        actor = getattr(request, "visitor", None)
        if actor is None:  # reached by some view other than this admin's own
            raise Http404
        return super().get_queryset(request).visible_to(actor)  # type: ignore[attr-defined, no-any-return]

    def get_urls(self) -> list[URLPattern]:
        urls = super().get_urls()
        for url in urls:
            url.callback = self.admin_site.admin_view(self._under_grant(url.callback))
        return urls

    def _under_grant(self, view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            tenant, operator = visited(request), operator_of(request)
            if tenant is None:
                raise Http404
            request.visitor = visitor(tenant, operator)  # type: ignore[attr-defined]
            with tenant_scope(tenant.pk):
                page = self._describe(self.get_object(request, kwargs["object_id"]) if kwargs else None)
            if use_grant(tenant, page, request.get_full_path(), operator=operator) is None:
                raise Http404
            with tenant_scope(tenant.pk):
                response = view(request, *args, **kwargs)
                return response.render() if isinstance(response, SimpleTemplateResponse) else response

        return guarded

    def _describe(self, instance: Model | None) -> str:
        return str(capfirst(f"{self.opts.verbose_name}: {instance}" if instance else self.opts.verbose_name_plural))


class VersionAdmin(ContentAdmin):
    list_display: tuple[str, ...] = ("__str__", "author", "created_at")
    list_select_related = ("resource", "author")
    search_fields = ("resource__name",)
    fields: ClassVar[tuple[str, ...]] = ("resource", "number", "author", "created_at", "hash", "definition")
    readonly_fields = ("created_at", "definition")

    def definition(self, version: Any) -> str:
        return source(mask_json(version.document))
