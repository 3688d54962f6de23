from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from tenants.api.base import Api
from tools.credentials import actions, services
from tools.credentials.models import Connection


class ConnectionSerializer(serializers.ModelSerializer[Connection]):
    class Meta:
        model = Connection
        fields = ["id", "service", "provider", "audience", "scopes", "created_at"]


class ConnectableSerializer(serializers.Serializer[Any]):
    service = serializers.CharField()
    provider = serializers.CharField()
    audience = serializers.CharField()
    scopes = serializers.ListField(child=serializers.CharField())
    tools = serializers.ListField(child=serializers.CharField())
    connection = ConnectionSerializer(allow_null=True)


class ConnectablesSerializer(serializers.Serializer[Any]):
    results = ConnectableSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class ConsentSerializer(Body):
    service = serializers.CharField(max_length=64, write_only=True)
    url = serializers.CharField(read_only=True)


class Connections(mixins.ListModelMixin, Api[Connection]):
    queryset = Connection.objects.all()
    serializer_class = ConnectionSerializer

    @extend_schema(responses=ConnectablesSerializer)
    @action(detail=False)
    def services(self, request: Request) -> Response:
        """Where the key's holder can connect their own account."""
        return Response(ConnectablesSerializer({"results": services.overview(self.actor), "next": None}).data)

    @extend_schema(request=ConsentSerializer, responses=ConsentSerializer)
    @action(detail=False, methods=["post"])
    def start(self, request: Request) -> Response:
        """The key's holder opens the URL within ten minutes, in a browser that is signed in to Reins."""
        return Response({"url": actions.consent_url(self.body(ConsentSerializer)["service"], actor=self.actor)})

    def destroy(self, request: Request, pk: str) -> Response:
        actions.disconnect(self.get_object(), actor=self.actor)
        return Response(status=204)
