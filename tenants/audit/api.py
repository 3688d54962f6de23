from typing import Any
from urllib.parse import urlencode
from uuid import UUID

import msgspec
from django.http import StreamingHttpResponse
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body, Pages
from tenants.api.base import Api
from tenants.audit import actions, chain, history
from tenants.audit.export import FORMATS, download, with_position
from tenants.audit.filters import EntryFilter
from tenants.audit.models import Entry
from tenants.roles import Permission


class AuditEntrySerializer(serializers.Serializer[Entry]):
    id = serializers.UUIDField()
    position = serializers.IntegerField(allow_null=True, help_text="Its place in the chain, once it is sealed.")
    created_at = serializers.DateTimeField()
    actor_id = serializers.UUIDField(allow_null=True)
    actor_name = serializers.CharField()
    key_id = serializers.UUIDField(allow_null=True)
    action = serializers.CharField()
    subject_type = serializers.CharField(allow_blank=True)
    subject_id = serializers.UUIDField(allow_null=True)
    subject_name = serializers.CharField(allow_blank=True)
    details = serializers.DictField()


class AuditSearchSerializer(Body):
    value = serializers.CharField(help_text="An email address, a phone number in any spelling, an order number.")


class AuditHeadSerializer(serializers.Serializer[chain.Head]):
    tenant = serializers.CharField()
    position = serializers.IntegerField()
    hash = serializers.CharField()
    sealed_at = serializers.DateTimeField(allow_null=True)


class AuditStatusSerializer(serializers.Serializer[chain.Status]):
    sealed = serializers.IntegerField(source="head.position")
    waiting = serializers.IntegerField()
    is_stalled = serializers.BooleanField()
    verified_at = serializers.DateTimeField(source="verification.created_at", allow_null=True)
    was_intact = serializers.BooleanField(source="verification.details.intact", allow_null=True)


class NewestFirst(Pages):
    ordering = ("-created_at", "-id")  # type: ignore[assignment]


class AuditEntries(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Entry]):
    queryset = with_position(Entry.objects.all())
    serializer_class = AuditEntrySerializer
    filterset_class = EntryFilter
    pagination_class = NewestFirst

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        self.actor.require(Permission.VIEW_AUDIT)  # An empty list would say that nothing has happened.
        return super().list(request, *args, **kwargs)

    @extend_schema(request=AuditSearchSerializer, responses=AuditEntrySerializer(many=True), filters=True)
    @action(detail=False, methods=["post"])
    def search(self, request: Request) -> Response:
        """The entries that hold a value, though they show it masked. Follow `next` with GET."""
        match = {"match": actions.search(**self.body(AuditSearchSerializer), actor=self.actor)}
        page = self.paginate_queryset(EntryFilter(match, self.filter_queryset(self.get_queryset())).qs)  # type: ignore[no-untyped-call]
        address = f"{reverse('api:audit-entries-list')}?{urlencode(request.GET.dict() | match)}"
        self.paginator.base_url = request.build_absolute_uri(address)  # type: ignore[union-attr]
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(
        parameters=[OpenApiParameter("type", enum=[*FORMATS], default="csv")],
        responses={(200, "text/csv"): OpenApiTypes.STR, (200, "application/jsonl"): OpenApiTypes.STR},
        filters=True,
    )
    @action(detail=False)
    def export(self, request: Request) -> StreamingHttpResponse:
        """Every entry that the filters leave, oldest first."""
        return download(request.GET, self.actor)

    @extend_schema(responses=AuditHeadSerializer)
    @action(detail=False, url_path="head")
    def chain_head(self, request: Request) -> Response:
        """Keep it for `reins verify_audit --head`."""
        return Response(msgspec.to_builtins(actions.export_head(actor=self.actor)))

    @extend_schema(responses=AuditStatusSerializer)
    @action(detail=False)
    def status(self, request: Request) -> Response:
        self.actor.require(Permission.VIEW_AUDIT)
        return Response(AuditStatusSerializer(chain.status(self.actor.tenant)).data)


class DifferenceSerializer(serializers.Serializer[history.Difference]):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class ChangeSerializer(serializers.Serializer[history.Change]):
    at = serializers.DateTimeField()
    by = serializers.CharField(allow_blank=True)
    kind = serializers.ChoiceField(["created", "changed", "deleted"])
    differences = DifferenceSerializer(many=True)


class HistoryPages(Pages):
    ordering = "-history_id"


class History(Api[Any]):
    serializer_class = ChangeSerializer
    pagination_class = HistoryPages
    filter_backends = ()

    def list(self, request: Request, kind: str, pk: UUID) -> Response:
        """The changes to an object, newest first. `kind` is such as `agent`, `tool`, `member` or `secret`."""
        subject = history.find(kind, pk, self.actor)
        changes = history.changes(subject, self.paginate_queryset(history.records(subject)) or [], self.actor)
        return self.get_paginated_response(self.get_serializer(changes, many=True).data)
