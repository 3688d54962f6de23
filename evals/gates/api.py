from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from msgspec.structs import asdict
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import AgentVersion
from evals.gates import actions
from evals.gates.models import Gate
from evals.gates.reading import builtin_cases
from evals.gates.resolving import resolve
from reins.core.errors import Conflict
from reins.core.specs import plain
from tenants.api.base import Api
from tenants.roles import Permission


class GateSerializer(serializers.Serializer[Gate]):
    id = serializers.UUIDField()
    name = serializers.CharField()
    agent_id = serializers.UUIDField()
    document = serializers.JSONField()


class GateSuiteSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    version_id = serializers.UUIDField(allow_null=True)
    size = serializers.IntegerField()


class ResolvedGateSerializer(serializers.Serializer[Any]):
    hash = serializers.CharField(help_text="An evaluation counts only while this stays the same.")
    spec = serializers.JSONField(help_text="The agent's gate, or the default.")
    suites = GateSuiteSerializer(many=True)
    judge = serializers.CharField(allow_null=True)
    obstacles = serializers.ListField(child=serializers.CharField(), help_text="Why no evaluation could pass.")
    builtin_cases = serializers.ListField(child=serializers.DictField())


class Gates(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Gate]):
    queryset = Gate.objects.all()
    serializer_class = GateSerializer
    filterset_fields = ["name"]

    @extend_schema(request=OpenApiTypes.OBJECT, responses={201: GateSerializer})
    def create(self, request: Request) -> Response:
        """The body is a Gate document."""
        self.actor.require(Permission.SET_GATES)
        saved = actions.save_gate(self.document(), actor=self.actor)
        if saved.result != "created":
            raise Conflict(f"The name {saved.resource} is taken.")
        return self.answer(saved.resource, 201)

    @extend_schema(request=OpenApiTypes.OBJECT)
    def update(self, request: Request, pk: str) -> Response:
        """The body is the whole document."""
        document = self.document(self.get_object().name)
        return self.answer(actions.save_gate(document, actor=self.actor).resource)

    def destroy(self, request: Request, pk: str) -> Response:
        """Its agent gets the default gate."""
        actions.delete_gate(self.get_object(), actor=self.actor)
        return Response(status=204)


class VersionGate(Api[AgentVersion]):
    queryset = AgentVersion.objects.select_related("resource")

    @extend_schema(operation_id="versions_gate", responses=ResolvedGateSerializer)
    def gate(self, request: Request, pk: str) -> Response:
        """What this version must pass, as things stand now."""
        resolved = resolve(self.get_object())
        cases, spec = plain(builtin_cases(resolved, self.actor)), plain(asdict(resolved.spec))
        shown = vars(resolved) | {"hash": resolved.hash, "spec": spec, "builtin_cases": cases}
        return Response(ResolvedGateSerializer(shown).data)
