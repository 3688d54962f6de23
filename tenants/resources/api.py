from typing import Any

from django.db.models import Model
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import ProblemSerializer, YamlParser
from reins.core.errors import Conflict, Invalid, Problem
from tenants.api.base import Api
from tenants.resources.actions import KINDS, Saved, apply


class SavedSerializer(serializers.Serializer[Saved]):
    kind = serializers.CharField(source="resource.kind")
    name = serializers.CharField(source="resource.name")
    id = serializers.UUIDField(source="resource.pk")
    version_id = serializers.UUIDField(source="version.pk", allow_null=True)
    version = serializers.IntegerField(source="version.number", allow_null=True)
    hash = serializers.CharField(source="version.hash", allow_null=True)
    result = serializers.ChoiceField(["created", "updated", "unchanged"])
    warnings = serializers.SerializerMethodField()

    @extend_schema_field(ProblemSerializer(many=True))
    def get_warnings(self, saved: Saved) -> list[Problem]:
        advice = KINDS[saved.resource.kind].advice
        return advice(saved.version.spec) if advice else []


class AppliedSerializer(serializers.Serializer[Any]):
    applied = SavedSerializer(many=True)


class VersionSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    name = serializers.CharField(source="resource.name")
    number = serializers.IntegerField()
    hash = serializers.CharField()
    parent_id = serializers.UUIDField(allow_null=True)
    author = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()


class DocumentVersionSerializer(VersionSerializer):
    document = serializers.JSONField()


class ResourceSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    name = serializers.CharField()
    created_at = serializers.DateTimeField()


class Apply(Api[Model]):
    parser_classes = [YamlParser]

    @extend_schema(
        operation_id="apply",
        request={"application/yaml": OpenApiTypes.STR},
        parameters=[OpenApiParameter("dry_run", bool, description="Only report what would change.")],
        responses=AppliedSerializer,
    )
    def create(self, request: Request) -> Response:
        """Apply YAML documents, each with a `kind` and a `name`: all of them or none."""
        dry_run = request.query_params.get("dry_run", "false").lower()
        if dry_run not in ("true", "false", "1", "0"):
            raise Invalid.at("dry_run", "This must be true or false.")
        saved = apply(list(request.data), dry_run=dry_run in ("true", "1"), actor=self.actor)
        return Response(AppliedSerializer({"applied": saved}).data)


class ResourceApi(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Any]):
    version_serializer: type[VersionSerializer] = DocumentVersionSerializer
    filterset_fields = ["name"]

    def _save(self, document: dict[str, Any]) -> Saved:
        saved: Saved = KINDS[self.get_queryset().model.kind].save(document, actor=self.actor)
        return saved

    @extend_schema(request=OpenApiTypes.OBJECT, responses={201: SavedSerializer})
    def create(self, request: Request) -> Response:
        """The body is the resource's document."""
        saved = self._save(self.document())
        if saved.result != "created":
            raise Conflict(f"The name {saved.version.resource.name} is taken. Add a version to it instead.")
        return Response(SavedSerializer(saved).data, status=201)

    @extend_schema(responses=DocumentVersionSerializer(many=True), filters=False)
    @action(detail=True)
    def versions(self, request: Request, pk: str) -> Response:
        page = self.paginate_queryset(self.get_object().versions.visible_to(self.actor).select_related("author"))
        context = self.get_serializer_context()
        return self.get_paginated_response(self.version_serializer(page, many=True, context=context).data)

    @extend_schema(request=OpenApiTypes.OBJECT, responses={201: SavedSerializer})
    @versions.mapping.post
    def add_version(self, request: Request, pk: str) -> Response:
        """The body is the whole document. One that equals the newest version answers with that version."""
        saved = self._save(self.document(self.get_object().name))
        return Response({**SavedSerializer(saved).data, "id": saved.version.pk}, status=201)
