from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from tenants.api.base import Api
from tenants.resources.api import DocumentVersionSerializer, ResourceApi, ResourceSerializer
from tools.registry import actions, switches
from tools.registry.models import Tool, ToolVersion


class ToolSerializer(ResourceSerializer):
    project = serializers.CharField(allow_null=True)
    disabled_reason = serializers.CharField(allow_blank=True)


class ToolVersionSerializer(DocumentVersionSerializer):
    tool_id = serializers.UUIDField(source="resource_id")
    status = serializers.ChoiceField(ToolVersion.Status.choices)


class ReasonSerializer(Body):
    reason = serializers.CharField(max_length=500, default="")


@extend_schema_view(versions=extend_schema(responses=ToolVersionSerializer(many=True)))
class Tools(ResourceApi):
    queryset = Tool.objects.select_related("project")
    serializer_class = ToolSerializer
    version_serializer = ToolVersionSerializer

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


class ToolVersions(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[ToolVersion]):
    queryset = ToolVersion.objects.select_related("resource", "author")
    serializer_class = ToolVersionSerializer
    filterset_fields = ["status"]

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
