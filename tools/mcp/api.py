from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from tenants.api.base import Api
from tenants.resources.actions import Saved, apply
from tools.credentials.outside import ReachesOut
from tools.mcp import actions, servers
from tools.mcp.models import Drift
from tools.registry.models import Tool


class McpServerSerializer(Body):
    url = serializers.CharField(max_length=2000)
    auth = serializers.DictField(required=False, help_text="As in a Tool.")
    environment = serializers.CharField(default="dev", help_text="Whose secret is used to look: dev or test.")
    prefix = serializers.CharField(max_length=30, required=False)
    project = serializers.CharField(max_length=100, required=False)


class McpPickSerializer(Body):
    tool = serializers.CharField(max_length=500, trim_whitespace=False)
    effect = serializers.CharField(required=False, help_text="read, write or dangerous. A new tool is a write.")


class McpConnectSerializer(McpServerSerializer):
    tools = McpPickSerializer(many=True)


class McpCandidateSerializer(serializers.Serializer[Any]):
    tool = serializers.CharField()
    name = serializers.CharField()
    description = serializers.CharField(source="document.description")
    input = serializers.JSONField(source="document.input")
    hint = serializers.CharField(allow_blank=True, help_text="The effect that the server claims.")
    exists = serializers.BooleanField()
    problem = serializers.CharField(allow_blank=True)


class McpPreviewSerializer(serializers.Serializer[Any]):
    tools = McpCandidateSerializer(many=True)


class PinnedSerializer(serializers.Serializer[Saved]):
    name = serializers.CharField(source="version.resource.name")
    id = serializers.UUIDField(source="version.resource_id")
    version_id = serializers.UUIDField(source="version.pk")
    result = serializers.CharField()


class McpConnectedSerializer(serializers.Serializer[Any]):
    tools = PinnedSerializer(many=True)


class McpServers(ReachesOut, Api[Tool]):
    queryset = Tool.objects.all()
    _given: dict[str, Any] | None = None

    def _look(self, kind: type[Body]) -> tuple[servers.Server, list[servers.Candidate], list[dict[str, Any]]]:
        # The request's stream can be read only once.
        given = self._given = self._given or self.body(kind)
        server = servers.read_server({name: value for name, value in given.items() if name != "tools"}, self.actor)
        listing = self.outside(lambda: servers.fetch(server, self.actor))
        return server, servers.candidates(server, listing, self.actor), given.get("tools", [])

    @extend_schema(request=McpServerSerializer, responses=McpPreviewSerializer)
    @action(detail=False, methods=["post"])
    def preview(self, request: Request) -> Response:
        """What the server offers. Nothing is saved."""
        return Response(McpPreviewSerializer({"tools": self._look(McpServerSerializer)[1]}).data)

    @extend_schema(request=McpConnectSerializer, responses=McpConnectedSerializer)
    @action(detail=False, methods=["post"])
    def connect(self, request: Request) -> Response:
        """Each tool picked becomes a version that pins its definition and awaits approval."""
        server, found, picks = self._look(McpConnectSerializer)
        documents = servers.documents(server, found, {pick["tool"]: pick.get("effect") for pick in picks})
        return Response(McpConnectedSerializer({"tools": apply(documents, actor=self.actor)}).data)


class DriftSerializer(serializers.Serializer[Drift]):
    id = serializers.UUIDField()
    tool = serializers.CharField(source="version")
    version_id = serializers.UUIDField()
    audience = serializers.CharField()
    summary = serializers.CharField()
    pinned = serializers.JSONField()
    found = serializers.JSONField()
    state = serializers.CharField(help_text="open, accepted or dismissed")
    created_at = serializers.DateTimeField()
    decided_at = serializers.DateTimeField(allow_null=True)


class Drifts(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Drift]):
    queryset = Drift.objects.select_related("version__resource")
    serializer_class = DriftSerializer
    filterset_fields = ["state"]

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def accept(self, request: Request, pk: str) -> Response:
        """Calls resume against exactly what was found."""
        return self.answer(actions.decide_drift(self.get_object(), accept=True, actor=self.actor))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, pk: str) -> Response:
        """Calls resume only if the service is back to what was pinned."""
        return self.answer(actions.decide_drift(self.get_object(), accept=False, actor=self.actor))

    @extend_schema(request=None, responses=PinnedSerializer)
    @action(detail=True, methods=["post"])
    def pin(self, request: Request, pk: str) -> Response:
        """Saves a new version of the tool that pins what was found."""
        return Response(PinnedSerializer(actions.pin_anew(self.get_object(), actor=self.actor)).data)
