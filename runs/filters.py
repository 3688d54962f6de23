"""Shared by the list pages and the API."""

from contextlib import suppress
from uuid import UUID

import django_filters
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters.filterset import FilterSet

from reins.core.db.scope import current_tenant_id
from runs.actions import tags
from runs.models import Approval, Run, Status, Tag
from tenants.models import Environment


def _tagged(value: str) -> Q:
    tenant_id = current_tenant_id()
    return Q(pk__in=Tag.objects.filter(digest__in=tags(tenant_id, [value]) if tenant_id else ()).values("run"))


class RunFilter(FilterSet):
    q = django_filters.CharFilter(method="search", label=_("Run or conversation id, end user or metadata value"))
    agent = django_filters.CharFilter("agent__name", label=_("Agent"))
    status = django_filters.ChoiceFilter(choices=Status.choices, label=_("State"))
    environment = django_filters.ChoiceFilter(choices=Environment.choices, label=_("Environment"))
    conversation_id = django_filters.UUIDFilter(label=_("Conversation"))

    def search(self, runs: QuerySet[Run], name: str, value: str) -> QuerySet[Run]:
        with suppress(ValueError):
            return runs.filter(Q(pk=UUID(value)) | Q(conversation=UUID(value)) | _tagged(value))
        return runs.filter(_tagged(value))


class ApprovalFilter(FilterSet):
    status = django_filters.ChoiceFilter(choices=Approval.Status.choices, label=_("State"))
    tool = django_filters.CharFilter("tool_version__resource__name", label=_("Tool"))
    agent = django_filters.CharFilter("run__agent__name", label=_("Agent"))
    claimed = django_filters.BooleanFilter("claimed_by", "isnull", exclude=True, label=_("Claimed"))
