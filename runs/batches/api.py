from itertools import islice
from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import mixins, parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from reins.core.api import Body, JsonParser, MoneyField
from reins.core.errors import NotFound
from reins.core.tabular import MAX_BYTES
from runs.actions import find_agent
from runs.batches import actions, results
from runs.batches.models import Batch
from tenants.api.base import Api
from tenants.models import Environment
from tenants.roles import Permission

PREVIEW_ROWS = 5


class BatchUploadSerializer(Body):
    file = serializers.FileField(help_text="CSV, Excel (.xlsx) or JSON Lines (.jsonl).")
    agent = serializers.CharField(max_length=64, help_text="A name or an id.")
    environment = serializers.ChoiceField(Environment.choices)


class BatchMappingSerializer(Body):
    mapping = serializers.DictField(
        child=serializers.CharField(),
        default=None,
        help_text="The column for each input field. By default, its namesake.",
    )


class RowMistakeSerializer(serializers.Serializer[Any]):
    row = serializers.IntegerField()
    column = serializers.CharField(allow_blank=True)
    message = serializers.CharField()


class BatchPreviewSerializer(serializers.Serializer[Any]):
    mapping = serializers.DictField(child=serializers.CharField())
    inputs = serializers.ListField(child=serializers.DictField(), help_text="Of the first five rows.")
    bad_rows = serializers.IntegerField()
    mistakes = RowMistakeSerializer(many=True, help_text="The first hundred.")


class BatchProgressSerializer(serializers.Serializer[results.Progress]):
    not_started = serializers.IntegerField()
    working = serializers.IntegerField()
    waiting = serializers.IntegerField(help_text="For a person.")
    succeeded = serializers.IntegerField()
    failed = serializers.IntegerField()
    cancelled = serializers.IntegerField()
    cost_usd = MoneyField()


class BatchSummarySerializer(serializers.Serializer[Batch]):
    id = serializers.UUIDField()
    name = serializers.CharField()
    agent = serializers.CharField()
    environment = serializers.ChoiceField(Environment.choices)
    requester = serializers.CharField()
    status = serializers.CharField(help_text="draft, running, finished or cancelled.")
    total = serializers.IntegerField()
    error = serializers.CharField(allow_blank=True, help_text="Why it is waiting, or stopped by itself.")
    created_at = serializers.DateTimeField()


class BatchSerializer(BatchSummarySerializer):
    progress = serializers.SerializerMethodField()

    @extend_schema_field(BatchProgressSerializer)
    def get_progress(self, batch: Batch) -> Any:
        return BatchProgressSerializer(results.progress(batch)).data


class Batches(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Batch]):
    queryset = Batch.objects.select_related("agent", "requester").defer("sealed")
    parser_classes = (JsonParser, parsers.MultiPartParser)

    def get_serializer_class(self) -> Any:
        return BatchSummarySerializer if self.action == "list" else BatchSerializer

    @extend_schema(request={"multipart/form-data": BatchUploadSerializer}, responses={201: BatchSerializer})
    def create(self, request: Request) -> Response:
        """Upload a table. Nothing runs until `start`."""
        body = self.body(BatchUploadSerializer)
        agent, file = find_agent(body["agent"], self.actor), body["file"]
        if agent is None:
            raise NotFound.at("agent", "There is no such agent.")
        batch = actions.upload(agent, body["environment"], file.name, file.read(MAX_BYTES + 1), actor=self.actor)
        return self.answer(batch, 201)

    @extend_schema(request={"application/json": BatchMappingSerializer}, responses=BatchPreviewSerializer)
    @action(detail=True, methods=["post"])
    def preview(self, request: Request, pk: str) -> Response:
        checked = actions.preview(self.get_object(), self.body(BatchMappingSerializer)["mapping"], self.actor)
        inputs = list(islice(checked.inputs.values(), PREVIEW_ROWS))
        return Response(BatchPreviewSerializer(vars(checked) | {"inputs": inputs}).data)

    @extend_schema(request={"application/json": BatchMappingSerializer}, responses={202: BatchSerializer})
    @action(detail=True, methods=["post"])
    def start(self, request: Request, pk: str) -> Response:
        """400, naming rows and columns, unless every row makes a valid input."""
        batch = self.get_object()
        actions.start_batch(batch, self.body(BatchMappingSerializer)["mapping"], actor=self.actor)
        return self.answer(batch, 202)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        batch = self.get_object()
        actions.cancel_batch(batch, actor=self.actor)
        return self.answer(batch)

    @extend_schema(
        parameters=[OpenApiParameter("as", enum=["csv", "jsonl"], default="csv")],
        responses={(200, "text/csv"): OpenApiTypes.STR, (200, "application/jsonl"): OpenApiTypes.STR},
    )
    @action(detail=True)
    def results(self, request: Request, pk: str) -> HttpResponse:
        return results.download(self.get_object(), self.actor, lines=request.query_params.get("as") == "jsonl")


class AgentConcurrencySerializer(Body):
    runs_at_once = serializers.IntegerField(allow_null=True, help_text="Null leaves only the tenant's limit.")


class Concurrency(Api[Agent]):
    queryset = Agent.objects.all()
    serializer_class = AgentConcurrencySerializer

    def read(self, request: Request, pk: str) -> Response:
        agent = self.get_object()
        self.actor.require(Permission.VIEW_AGENT, agent)
        return Response({"runs_at_once": actions.limit_of(agent)})

    def write(self, request: Request, pk: str) -> Response:
        agent, body = self.get_object(), self.body(AgentConcurrencySerializer)
        actions.limit_agent(agent, body["runs_at_once"], actor=self.actor)
        return Response(body)
