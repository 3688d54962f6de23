from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents import actions, validation, write_grants
from agents.models import Agent, AgentVersion, WriteGrant
from agents.tables import GrantFilter
from reins.core.api import Body, ProblemSerializer
from tenants.api.base import Api
from tenants.models import Environment
from tenants.resources.api import ResourceApi, ResourceSerializer, VersionSerializer
from tools.registry.api import ReasonSerializer


class AgentSerializer(ResourceSerializer):
    project = serializers.CharField(allow_null=True)
    deployments = serializers.SerializerMethodField(help_text="The id of the version in each environment.")

    def get_deployments(self, agent: Agent) -> dict[str, str]:
        return {deployment.environment: str(deployment.version_id) for deployment in agent.deployments.all()}


class AgentVersionSerializer(VersionSerializer):
    agent_id = serializers.UUIDField(source="resource_id")
    state = serializers.ChoiceField(AgentVersion.State.choices)
    document = serializers.SerializerMethodField(help_text="Prompts appear only to those who may read them.")

    def get_document(self, version: AgentVersion) -> dict[str, Any]:
        return version.document_for(self.context["actor"])


class DeploySerializer(Body):
    environment = serializers.ChoiceField(Environment.choices)


class OrderedSerializer(serializers.Serializer[Any]):
    release_id = serializers.UUIDField()


class ValidateSerializer(Body):
    environment = serializers.ChoiceField(Environment.choices, default=None)


class ValidationSerializer(serializers.Serializer[Any]):
    valid = serializers.BooleanField()
    errors = ProblemSerializer(many=True)  # type: ignore[assignment]


class WriteGrantSerializer(serializers.Serializer[WriteGrant]):
    id = serializers.UUIDField()
    agent = serializers.CharField()
    tool = serializers.CharField(source="tool_version")
    status = serializers.ChoiceField(WriteGrant.Status.choices)
    requester = serializers.CharField(allow_null=True)
    reason = serializers.CharField(allow_blank=True)
    decided_by = serializers.CharField(allow_null=True)
    decided_at = serializers.DateTimeField(allow_null=True)


class RequestedGrantsSerializer(serializers.Serializer[Any]):
    requested = WriteGrantSerializer(many=True)


@extend_schema_view(versions=extend_schema(responses=AgentVersionSerializer(many=True)))
class Agents(ResourceApi):
    queryset = Agent.objects.select_related("project").prefetch_related("deployments")
    serializer_class = AgentSerializer
    version_serializer = AgentVersionSerializer


class Versions(mixins.RetrieveModelMixin, Api[AgentVersion]):
    queryset = AgentVersion.objects.select_related("resource", "author")
    serializer_class = AgentVersionSerializer

    @extend_schema(request=ValidateSerializer, responses=ValidationSerializer)
    @action(detail=True, methods=["post"])
    def validate(self, request: Request, pk: str) -> Response:
        """What would keep this version from being deployed: anywhere, or to the environment named."""
        version = self.get_object()
        problems = list(validation.obstacles(version, self.body(ValidateSerializer)["environment"], self.actor.member))
        return Response({"valid": not problems, "errors": problems})

    @extend_schema(request=DeploySerializer, responses={200: AgentVersionSerializer, 202: OrderedSerializer})
    @action(detail=True, methods=["post"])
    def deploy(self, request: Request, pk: str) -> Response:
        """To dev or test at once. For staging or prod it needs a passed evaluation, and opens a release order."""
        version = self.get_object()
        order = actions.deploy(version, **self.body(DeploySerializer), actor=self.actor)
        return Response({"release_id": order.pk}, status=202) if order else self.answer(version)

    @extend_schema(request=ReasonSerializer, responses=RequestedGrantsSerializer)
    @action(detail=True, methods=["post"], url_path="request-grants")
    def request_grants(self, request: Request, pk: str) -> Response:
        """Ask for each write grant that this version lacks for staging and prod."""
        grants = write_grants.request(self.get_object(), **self.body(ReasonSerializer), actor=self.actor)
        return Response(RequestedGrantsSerializer({"requested": grants}).data)


class WriteGrants(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[WriteGrant]):
    queryset = WriteGrant.objects.select_related("agent", "tool_version__resource", "requester", "decided_by")
    serializer_class = WriteGrantSerializer
    filterset_class = GrantFilter

    def _decide(self, *, approve: bool) -> Response:
        grant = self.get_object()
        return self.answer(write_grants.decide(grant, approve=approve, **self.body(ReasonSerializer), actor=self.actor))

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: str) -> Response:
        """Its requester cannot."""
        return self._decide(approve=True)

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def reject(self, request: Request, pk: str) -> Response:
        """Also revokes one that was granted."""
        return self._decide(approve=False)
