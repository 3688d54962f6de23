from typing import Any, ClassVar, NoReturn

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.forms import BaseForm
from django.http import Http404, HttpRequest
from django.urls import URLPattern
from simple_history.admin import SimpleHistoryAdmin
from unfold.admin import ModelAdmin

from reins.core.errors import Refusal
from tenants.models import User


def operator_of(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise Http404
    return request.user


def show_refusal(form: BaseForm, refusal: Refusal) -> None:
    for problem in refusal.problems:
        known = problem.field in form.fields
        form.add_error(problem.field if known else None, problem.message if known else str(problem))
    if not refusal.problems:
        form.add_error(None, ValidationError(str(refusal)))


class Admin(SimpleHistoryAdmin, ModelAdmin):  # type: ignore[misc]
    """Read-only, and the same for every operator: Django's permissions and its superuser flag play no part."""

    actions = None
    list_filter: ClassVar[tuple[str, ...]] = ()
    view_on_site = False
    object_history_list_template = "admin/history_list.html"

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return bool(self.admin_site.has_permission(request))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django allows any column, and `?password__startswith=` would spell one out."""
        field = lookup.removesuffix("__exact").removesuffix("__isnull").removesuffix("__id")
        return field in self.list_filter

    def get_urls(self) -> list[URLPattern]:
        # simple-history's form for one old state saves it on a POST, whoever may only view.
        urls: list[URLPattern] = super().get_urls()  # type: ignore[no-untyped-call]
        return [url for url in urls if not (url.name or "").endswith("_simple_history")]

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        if not hasattr(self.model, "history") or self.get_object(request, object_id) is None:
            raise Http404
        return super().history_view(request, object_id, extra_context)  # type: ignore[no-untyped-call]

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        context["show_history"] = hasattr(self.model, "history")
        return super().render_change_form(request, context, *args, **kwargs)

    def _get_obj_does_not_exist_redirect(self, *args: Any) -> NoReturn:
        raise Http404


class ConfigurationAdmin(Admin):
    """Its `save_model` calls an action, whose refusal is shown on the form with what was typed."""

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.has_view_permission(request)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Refusal as refusal:
            request.refusal = refusal  # type: ignore[attr-defined]
            return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **kwargs)
        refusal: Refusal | None = getattr(request, "refusal", None)
        if refusal is None:
            return form
        return type(form)(form.__name__, (form,), {"clean": lambda bound: show_refusal(bound, refusal)})

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_dbfield(db_field, request, **kwargs)
        if db_field.is_relation and field:
            field.widget = field.widget.widget  # without the pop-ups for adding and editing what it points at
        return field
