from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.errors import Invalid
from tenants.models import Environment
from tenants.resources.api import ResourceApi, ResourceSerializer
from tools.llm.connection import Verdict, try_connection
from tools.llm.dependents import dependents
from tools.llm.models import LanguageModel
from tools.llm.traffic import Traffic


class ConnectionTestSerializer(serializers.Serializer[Any]):
    version = serializers.IntegerField(required=False, min_value=1, help_text="By default, the newest.")
    environment = serializers.ChoiceField(Environment.choices, default="dev", help_text="Whose secret to use.")


class ConnectionVerdictSerializer(serializers.Serializer[Verdict]):
    ok = serializers.BooleanField()
    error = serializers.CharField(allow_blank=True)
    served_by = serializers.CharField(allow_blank=True)
    duration_ms = serializers.IntegerField()
    cost_usd = serializers.DecimalField(None, 12, normalize_output=True)


class ModelDependentSerializer(serializers.Serializer[Any]):
    agent_id = serializers.UUIDField(source="version.resource_id")
    version = serializers.CharField()
    model_versions = serializers.ListField(child=serializers.IntegerField())
    environments = serializers.ListField(child=serializers.CharField())


class ModelStatusSerializer(serializers.Serializer[Any]):
    breaker = serializers.CharField(source="breaker.state", help_text="closed, open or half_open")
    failures = serializers.IntegerField(source="breaker.failures", help_text="In a row.")
    agents = ModelDependentSerializer(many=True)


class Models(ResourceApi):
    queryset = LanguageModel.objects.all()
    serializer_class = ResourceSerializer

    @extend_schema(request=ConnectionTestSerializer, responses=ConnectionVerdictSerializer)
    @action(detail=True, methods=["post"])
    def test(self, request: Request, pk: str) -> Response:
        """Make one small call, which is costed and audited. A model that fails is a 200 with `ok` false."""
        model, response = self.get_object(), Response()
        given = self.body(ConnectionTestSerializer)
        version = model.versions.filter(number=given["version"]).first() if "version" in given else model.newest
        if version is None:
            raise Invalid.at("version", f"{model} has no such version.")

        def answer(verdict: Verdict) -> None:
            response.data = ConnectionVerdictSerializer(verdict).data

        try_connection(version, given["environment"], answer, actor=self.actor)
        return response

    @extend_schema(responses=ModelStatusSerializer)
    @action(detail=True)
    def status(self, request: Request, pk: str) -> Response:
        """The newest version's circuit breaker, and the agents that use any version."""
        model = self.get_object()
        breaker = Traffic(self.actor.tenant.pk, model.name, model.newest.spec).breaker.state()
        return Response(ModelStatusSerializer({"breaker": breaker, "agents": dependents(model, self.actor)}).data)
