from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body, ProblemSerializer
from reins.core.errors import Invalid
from tenants.api.base import Api
from tenants.resources.api import DocumentVersionSerializer, ResourceApi, ResourceSerializer
from tools.registry import actions, advice, publishing, switches, usage
from tools.registry.changes import Change, Comparison
from tools.registry.models import Tool, ToolVersion


class ToolSerializer(ResourceSerializer):
    project = serializers.CharField(allow_null=True)
    disabled_reason = serializers.CharField(allow_blank=True)
    visibility = serializers.ChoiceField(Tool.Visibility.choices)
    agents = serializers.ListField(child=serializers.CharField(), help_text="Those that may call a private tool.")
    dangerous_enabled = serializers.BooleanField()
    publisher = serializers.CharField(allow_blank=True, help_text="The tenant that a subscription comes from.")


class FiguresSerializer(serializers.Serializer[usage.Figures]):
    calls = serializers.IntegerField()
    errors = serializers.IntegerField()  # type: ignore[assignment]
    success_rate = serializers.FloatField(allow_null=True)
    median_ms = serializers.FloatField(allow_null=True)
    p95_ms = serializers.FloatField(allow_null=True)


@extend_schema_field(ProblemSerializer(many=True))
class WarningsField(serializers.ReadOnlyField):
    """What the description leaves out."""

    def to_representation(self, value: str) -> Any:
        return advice.warnings(value)


class ToolVersionSerializer(DocumentVersionSerializer):
    tool_id = serializers.UUIDField(source="resource_id")
    status = serializers.ChoiceField(ToolVersion.Status.choices)
    warnings = WarningsField(source="spec.description")


class UsedVersionSerializer(ToolVersionSerializer):
    agents = serializers.ListField(child=serializers.CharField(), source="usage.agents")
    last_7_days = FiguresSerializer(source="usage.week")


class FieldChangeSerializer(serializers.Serializer[Change]):
    side = serializers.ChoiceField(["argument", "result"])
    field = serializers.CharField()
    change = serializers.ChoiceField(["added", "dropped", "retyped", "required", "changed"])
    before = serializers.CharField(allow_blank=True)
    after = serializers.CharField(allow_blank=True)
    breaking = serializers.BooleanField()


class ComparisonSerializer(serializers.Serializer[Comparison]):
    old = serializers.CharField()
    new = serializers.CharField()
    compatible = serializers.BooleanField()
    changes = FieldChangeSerializer(many=True)


class VisibilitySerializer(Body):
    visibility = serializers.ChoiceField(Tool.Visibility.choices)
    agents = serializers.ListField(child=serializers.CharField(max_length=64), default=list, max_length=1000)


class DangerousSerializer(Body):
    enabled = serializers.BooleanField()


class ReasonSerializer(Body):
    reason = serializers.CharField(max_length=500, default="")


class WithUsage(Api[Any]):
    def paginate_queryset(self, queryset: Any) -> Any:
        page = super().paginate_queryset(queryset)
        if page and queryset.model is ToolVersion:
            usage.supply(page, self.actor)
        return page


@extend_schema_view(versions=extend_schema(responses=UsedVersionSerializer(many=True)))
class Tools(WithUsage, ResourceApi):
    queryset = Tool.objects.select_related("project")
    serializer_class = ToolSerializer
    version_serializer = UsedVersionSerializer

    @extend_schema(request=VisibilitySerializer)
    @action(detail=True, methods=["post"])
    def visibility(self, request: Request, pk: str) -> Response:
        """Only an owner makes a tool public, or withdraws it."""
        tool = self.get_object()
        publishing.set_visibility(tool, **self.body(VisibilitySerializer), actor=self.actor)
        return self.answer(tool)

    @extend_schema(request=DangerousSerializer)
    @action(detail=True, methods=["post"])
    def dangerous(self, request: Request, pk: str) -> Response:
        """Its dangerous versions are off until an owner enables them here."""
        tool = self.get_object()
        actions.set_dangerous_enabled(tool, **self.body(DangerousSerializer), actor=self.actor)
        return self.answer(tool)

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def disable(self, request: Request, pk: str) -> Response:
        """No call starts after this returns, even one that is already approved."""
        tool = self.get_object()
        switches.switch_off(tool, **self.body(ReasonSerializer), actor=self.actor)
        return self.answer(tool)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def enable(self, request: Request, pk: str) -> Response:
        tool = self.get_object()
        switches.switch_on(tool, actor=self.actor)
        return self.answer(tool)


class ToolVersions(mixins.ListModelMixin, mixins.RetrieveModelMixin, WithUsage):
    queryset = ToolVersion.objects.select_related("resource", "author")
    filterset_fields = ["status"]

    def get_serializer_class(self) -> Any:
        return UsedVersionSerializer if self.action == "list" else ToolVersionSerializer

    @extend_schema(
        parameters=[OpenApiParameter("from", int, description="A version's number. By default, the one before.")],
        responses=ComparisonSerializer,
    )
    @action(detail=True)
    def diff(self, request: Request, pk: str) -> Response:
        """How the arguments and the result differ, and whether this version can stand in for the other."""
        version = self.get_object()
        other = version.compared_with(request.query_params.get("from", ""))
        if other is None:
            raise Invalid.at("from", "The tool has no such version to compare with.")
        return Response(ComparisonSerializer(Comparison.of(other, version)).data)

    def _decide(self, *, approve: bool) -> Response:
        version = self.get_object()
        return self.answer(
            actions.decide_version(version, approve=approve, **self.body(ReasonSerializer), actor=self.actor)
        )

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: str) -> Response:
        """Its author cannot."""
        return self._decide(approve=True)

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def reject(self, request: Request, pk: str) -> Response:
        """Also withdraws an earlier approval."""
        return self._decide(approve=False)
