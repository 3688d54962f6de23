"""The admin's sidebar, read from its registry."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from tenants.support.admin.visits import ContentAdmin, is_visiting


def _items(*, content: bool) -> list[dict[str, str]]:
    metas = [model._meta for model, each in admin.site._registry.items() if isinstance(each, ContentAdmin) == content]
    items = [
        {
            "title": str(capfirst(meta.verbose_name_plural)),
            "link": reverse(f"admin:{meta.app_label}_{meta.model_name}_changelist"),
        }
        for meta in metas
    ]
    return sorted(items, key=lambda item: item["title"])


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    overview = {"title": _("Overview"), "link": reverse("admin:index")}
    platform = {"title": _("Platform"), "items": [overview, *_items(content=False)]}
    inside = {"title": _("Under a support grant"), "separator": True, "items": _items(content=True)}
    return [platform, inside] if is_visiting(request) else [platform]
