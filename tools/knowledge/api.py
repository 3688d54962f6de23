from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.api.base import Api
from tenants.resources.api import ResourceApi, SavedSerializer
from tenants.roles import Permission
from tools.knowledge import access, actions, overview, publishing, reading
from tools.knowledge import serializers as shapes
from tools.knowledge.models import Document, KnowledgeBase, Upload
from tools.knowledge.search import Found

LISTED_UPLOADS = 50


def _asked(request: Request, kind: type[serializers.Serializer[Any]]) -> dict[str, Any]:
    serializer = kind(data=request.query_params)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def _described(api: Api[Any], documents: Sequence[Document]) -> Any:
    managed = [each for each in documents if api.actor.can(Permission.EDIT_KNOWLEDGE, each.base)]
    return shapes.KnowledgeDocumentSerializer(documents, many=True, context={"access": access.shown(managed)}).data


class KnowledgeBases(ResourceApi):
    queryset = KnowledgeBase.objects.all()
    serializer_class = shapes.KnowledgeBaseSerializer

    def get_queryset(self) -> QuerySet[Any]:
        bases = super().get_queryset()
        wanted = self.action in ("list", "retrieve") and hasattr(self, "actor")
        return overview.with_status(bases, self.actor) if wanted else bases

    @extend_schema(responses=shapes.KnowledgeBaseDetailSerializer)
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        base = self.get_object()
        base.listed = base.uploads.visible_to(self.actor).order_by("created_at", "id")[:LISTED_UPLOADS]
        return Response(shapes.KnowledgeBaseDetailSerializer(base).data)

    @extend_schema(responses=shapes.KnowledgeDocumentSerializer(many=True), filters=False)
    @action(detail=True, parser_classes=[parsers.MultiPartParser])
    def documents(self, request: Request, pk: str) -> Response:
        documents = overview.with_revision(self.get_object().documents.visible_to(self.actor))
        return self.get_paginated_response(_described(self, self.paginate_queryset(documents) or []))

    @extend_schema(
        request={"multipart/form-data": shapes.KnowledgeFilesSerializer},
        responses={202: shapes.KnowledgeUploadsSerializer},
    )
    @documents.mapping.post
    def upload(self, request: Request, pk: str) -> Response:
        """Queue files for indexing. A known name gets a new revision, and keeps its access list unless one is given."""
        base = self.get_object()
        self.actor.require(Permission.EDIT_KNOWLEDGE, base)
        given = self.body(shapes.KnowledgeFilesSerializer)
        sent = given.pop("file")
        rights = {name: value for name, value in given.items() if name in request.data}
        uploads = actions.upload(base, sent, rights=rights, actor=self.actor)
        return Response(shapes.KnowledgeUploadsSerializer({"uploads": uploads}).data, status=202)

    @extend_schema(request=shapes.KnowledgeQuerySerializer, responses=shapes.KnowledgeFoundSerializer)
    @action(detail=True, methods=["post"])
    def search(self, request: Request, pk: str) -> Response:
        """The best passages among those that the caller may read."""
        base, response = self.get_object(), Response()

        def answer(found: Found) -> None:
            response.data = shapes.KnowledgeFoundSerializer(found).data

        actions.search_base(base, answer, **self.body(shapes.KnowledgeQuerySerializer), actor=self.actor)
        return response

    @extend_schema(request=None, responses=SavedSerializer)
    @action(detail=True, methods=["post"])
    def publish(self, request: Request, pk: str) -> Response:
        """Fix the indexed content as a new version, which agents can pin."""
        return Response(SavedSerializer(publishing.publish(self.get_object(), actor=self.actor)).data)

    @extend_schema(parameters=[shapes.KnowledgeSpanSerializer], responses=shapes.KnowledgeChangesSerializer)
    @action(detail=True)
    def changes(self, request: Request, pk: str) -> Response:
        found = publishing.compare(self.get_object(), self.actor, **_asked(request, shapes.KnowledgeSpanSerializer))
        return Response(shapes.KnowledgeChangesSerializer({"changes": found}).data)

    @extend_schema(responses=shapes.KnowledgeDependentsSerializer)
    @action(detail=True)
    def agents(self, request: Request, pk: str) -> Response:
        """The newest and the deployed versions of the agents that pin this base, and whether they are behind."""
        found = overview.dependents(self.get_object(), self.actor)
        return Response(shapes.KnowledgeDependentsSerializer({"agents": found}).data)


class KnowledgeDocuments(Api[Document]):
    queryset = Document.objects.select_related("base")
    serializer_class = shapes.KnowledgeDocumentSerializer

    def retrieve(self, request: Request, pk: str) -> Response:
        documents = overview.with_revision(self.get_queryset().filter(pk=self.get_object().pk))
        return Response(_described(self, list(documents))[0])

    def destroy(self, request: Request, pk: str) -> Response:
        """Erase it from every version, at once."""
        actions.delete_document(self.get_object(), actor=self.actor)
        return Response(status=204)

    @extend_schema(request=shapes.DocumentAccessSerializer)
    @action(detail=True, methods=["put"])
    def access(self, request: Request, pk: str) -> Response:
        """Replace its access list, in every version at once."""
        actions.set_access(self.get_object(), self.body(shapes.DocumentAccessSerializer), actor=self.actor)
        return self.retrieve(request, pk)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def revoke(self, request: Request, pk: str) -> Response:
        """Hide it from everyone, in every version at once, until it is restored."""
        actions.set_revoked(self.get_object(), revoked=True, actor=self.actor)
        return self.retrieve(request, pk)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        actions.set_revoked(self.get_object(), revoked=False, actor=self.actor)
        return self.retrieve(request, pk)

    @extend_schema(responses=shapes.KnowledgeRevisionSerializer(many=True))
    @action(detail=True)
    def revisions(self, request: Request, pk: str) -> Response:
        page = self.paginate_queryset(self.get_object().revisions.select_related("author"))  # type: ignore[arg-type]
        return self.get_paginated_response(shapes.KnowledgeRevisionSerializer(page, many=True).data)

    @extend_schema(parameters=[shapes.KnowledgePlaceSerializer], responses=shapes.KnowledgeTextSerializer)
    @action(detail=True)
    def text(self, request: Request, pk: str) -> Response:
        found = reading.excerpt(self.get_object(), self.actor, **_asked(request, shapes.KnowledgePlaceSerializer))
        return Response(shapes.KnowledgeTextSerializer(found).data)

    @extend_schema(
        parameters=[shapes.KnowledgePlaceSerializer], responses={(200, "application/octet-stream"): OpenApiTypes.BINARY}
    )
    @action(detail=True)
    def file(self, request: Request, pk: str) -> FileResponse:
        """The file as it was uploaded. A line of JSON Lines has none."""
        document = self.get_object()
        return reading.original(document, self.actor, _asked(request, shapes.KnowledgePlaceSerializer).get("revision"))


class KnowledgeUploads(mixins.ListModelMixin, Api[Upload]):
    """The files that are being indexed or have failed."""

    queryset = Upload.objects.all()
    serializer_class = shapes.KnowledgeUploadSerializer
    filterset_fields = {"state": ["exact"], "base__name": ["exact"]}

    def destroy(self, request: Request, pk: str) -> Response:
        actions.remove_upload(self.get_object(), actor=self.actor)
        return Response(status=204)

    @extend_schema(request=None, responses={202: shapes.KnowledgeUploadSerializer})
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        actions.retry_upload(self.get_object(), actor=self.actor)
        return self.answer(self.get_object(), status=202)
