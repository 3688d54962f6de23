from typing import Any

import django_filters
import django_tables2 as tables
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters.filterset import FilterSet

from reins.core.tables import Table, TimeColumn


def newest(versions: QuerySet[Any]) -> QuerySet[Any]:
    """Each resource's last version, by name."""
    later = versions.model.objects.filter(resource=OuterRef("resource"), number__gt=OuterRef("number"))
    return versions.filter(~Exists(later)).select_related("resource").order_by("resource__name")


class NewestTable(Table):
    name = tables.Column(_("Name"), accessor="resource", linkify=True)
    number = tables.Column(_("Version"))
    created_at = TimeColumn(_("Changed"))


class NameFilter(FilterSet):
    name = django_filters.CharFilter("resource__name", "icontains", label=_("Name"))
