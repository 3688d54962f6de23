from typing import Any

from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.manifest import manifest_of
from agents.models import AgentVersion
from evals.datasets import actions, capturing, cells, changes, exporting, importing
from evals.datasets.models import Dataset, DatasetVersion
from evals.datasets.uses import uses
from reins.core.api import Body
from reins.core.errors import NotFound
from reins.core.specs import parse, plain
from reins.core.tabular import MAX_BYTES
from runs.batches.api import RowMistakeSerializer
from runs.models import Run
from tenants.api.base import Api
from tenants.resources.api import (
    DocumentVersionSerializer,
    ResourceApi,
    ResourceSerializer,
    SavedSerializer,
    VersionSerializer,
)
from tenants.roles import Permission

PREVIEW_ROWS = 5
_NEWEST = DatasetVersion.objects.filter(resource=OuterRef("pk")).order_by("-number")


class DatasetSerializer(ResourceSerializer):
    version_id = serializers.UUIDField(help_text="The newest.")
    size = serializers.IntegerField(help_text="How many cases it has.")


class DatasetVersionSerializer(VersionSerializer):
    size = serializers.IntegerField()


class PutCaseSerializer(Body):
    number = serializers.IntegerField(min_value=1, default=None, help_text="From 1. Without it, a case is added.")
    case = serializers.DictField(allow_null=True, help_text="Null removes the case of that number.")
    based_on = serializers.IntegerField(default=None, help_text="409 unless this is the newest version's number.")


class CaseFileSerializer(Body):
    file = serializers.FileField(help_text="CSV, Excel (.xlsx), JSON Lines or YAML.")
    mapping = serializers.JSONField(default=dict, help_text="What each column holds, such as `expect.contains`.")
    agent = serializers.CharField(max_length=80, default="", help_text="Its input's fields get their types.")
    replace = serializers.BooleanField(default=False)
    dry_run = serializers.BooleanField(default=False)


class ImportedCasesSerializer(serializers.Serializer[Any]):
    mapping = serializers.DictField(child=serializers.CharField())
    undecided = serializers.ListField(child=serializers.CharField(), help_text="Columns that need a mapping.")
    count = serializers.IntegerField()
    cases = serializers.ListField(child=serializers.DictField(), help_text="The first five.")
    bad_rows = serializers.IntegerField()
    mistakes = RowMistakeSerializer(many=True, help_text="The first hundred.")
    saved = SavedSerializer(allow_null=True)


class CaptureSerializer(Body):
    dataset_id = serializers.UUIDField(default=None, help_text="By default AGENT-captured, which is made if need be.")


class CapturedSerializer(serializers.Serializer[capturing.Captured]):
    dataset_id = serializers.UUIDField(source="version.resource_id")
    version_id = serializers.UUIDField(source="version.pk")
    number = serializers.IntegerField()
    masked = serializers.ListField(child=serializers.CharField(), help_text="Where masking changed something.")


class CaseChangesSerializer(serializers.Serializer[Any]):
    added = serializers.ListField(child=serializers.DictField())
    removed = serializers.ListField(child=serializers.DictField())
    changed = serializers.ListField(child=serializers.DictField(), help_text="Each has `before` and `after`.")


class StaleReasonSerializer(serializers.Serializer[Any]):
    message = serializers.CharField()
    cases = serializers.ListField(child=serializers.IntegerField())


class DatasetUseSerializer(serializers.Serializer[Any]):
    gate = serializers.CharField()
    agent = serializers.CharField(source="gate.agent")
    stale = StaleReasonSerializer(many=True)


class DatasetUsesSerializer(serializers.Serializer[Any]):
    uses = DatasetUseSerializer(many=True)


class Datasets(ResourceApi):
    queryset = Dataset.objects.annotate(
        version_id=Subquery(_NEWEST.values("pk")[:1]), size=Subquery(_NEWEST.values("size")[:1])
    )
    serializer_class = DatasetSerializer

    @extend_schema(responses=DatasetVersionSerializer(many=True), filters=False)
    @action(detail=True)
    def versions(self, request: Request, pk: str) -> Response:
        """Without their cases, which each version's own address gives."""
        page = self.paginate_queryset(self.get_object().versions.select_related("author").defer("document"))
        return self.get_paginated_response(DatasetVersionSerializer(page, many=True).data)

    versions.mapping.post(ResourceApi.add_version)

    @extend_schema(request=PutCaseSerializer, responses=SavedSerializer)
    @action(detail=True, methods=["post"])
    def cases(self, request: Request, pk: str) -> Response:
        """Add, replace or remove one case."""
        dataset, body = self.get_object(), self.body(PutCaseSerializer)
        case = None if body["case"] is None else cells.checked(body["case"])
        saved = actions.put_case(dataset, body["number"], case, based_on=body["based_on"], actor=self.actor)
        return Response(SavedSerializer(saved).data)

    @extend_schema(request={"multipart/form-data": CaseFileSerializer}, responses=ImportedCasesSerializer)
    @action(detail=True, methods=["post"], url_path="import", parser_classes=[parsers.MultiPartParser])
    def import_cases(self, request: Request, pk: str) -> Response:
        """All rows or none. A dry run answers 200 with the mistakes."""
        dataset = self.get_object()
        self.actor.require(Permission.EDIT_DATASETS, dataset)
        body, manifest = self.body(CaseFileSerializer), None
        if body["agent"]:
            version = (
                AgentVersion.objects.visible_to(self.actor)
                .filter(resource__name=body["agent"])
                .order_by("number")
                .last()
            )
            if version is None:
                raise NotFound.at("agent", "There is no such agent.")
            manifest = manifest_of(version.tenant_id, version.pk)
        table = importing.read_file(body["file"].name, body["file"].read(MAX_BYTES + 1))
        found, saved = importing.preview(table, parse(body["mapping"], importing.Mapping), manifest), None
        if not body["dry_run"]:
            saved = actions.add_cases(dataset, found.complete(), replace=body["replace"], actor=self.actor)
        shown = {"count": len(found.cases), "cases": plain(found.cases[:PREVIEW_ROWS]), "saved": saved}
        return Response(ImportedCasesSerializer(vars(found) | shown).data)


class DatasetVersions(mixins.RetrieveModelMixin, Api[DatasetVersion]):
    queryset = DatasetVersion.objects.select_related("resource", "author")
    serializer_class = DocumentVersionSerializer

    @extend_schema(
        parameters=[OpenApiParameter("as", str, description="csv (the default), jsonl or yaml.")],
        responses={(200, kind): OpenApiTypes.STR for kind in exporting.TYPES.values()},
    )
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponse:
        return exporting.download(self.get_object(), request.query_params.get("as", "csv"))

    @extend_schema(responses=CaseChangesSerializer)
    @action(detail=True)
    def changes(self, request: Request, pk: str) -> Response:
        """From the version before."""
        version = self.get_object()
        return Response(plain(changes.between(version.parent.spec.cases if version.parent else [], version.spec.cases)))

    @extend_schema(responses=DatasetUsesSerializer)
    @action(detail=True)
    def uses(self, request: Request, pk: str) -> Response:
        """The gates that use it, and for each why it has gone stale, if it has."""
        return Response(DatasetUsesSerializer({"uses": uses(self.get_object(), self.actor)}).data)


class Capturing(Api[Run]):
    queryset = Run.objects.select_related("agent")

    @extend_schema(request=CaptureSerializer, responses={201: CapturedSerializer})
    def capture(self, request: Request, pk: str) -> Response:
        """Save the run, with the conversation that led to it, as a masked case."""
        run, chosen = self.get_object(), self.body(CaptureSerializer)["dataset_id"]
        dataset = get_object_or_404(Dataset.objects.visible_to(self.actor), pk=chosen) if chosen else None
        return Response(CapturedSerializer(capturing.capture(run, dataset, actor=self.actor)).data, status=201)
