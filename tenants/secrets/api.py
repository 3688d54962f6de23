from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from tenants.api.base import Api
from tenants.models import Environment
from tenants.secrets import actions
from tenants.secrets.checks import MOST_HOSTS
from tenants.secrets.models import Secret, SecretVersion


class SecretSerializer(serializers.ModelSerializer[Secret]):
    class Meta:
        model = Secret
        fields = ["id", "name", "environment", "hosts", "version", "is_revoked", "set_at"]


class SecretVersionSerializer(serializers.Serializer[SecretVersion]):
    number = serializers.IntegerField()
    state = serializers.ChoiceField(SecretVersion.State.choices)
    store = serializers.CharField()
    author = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField(allow_null=True)
    destroyed_at = serializers.DateTimeField(allow_null=True)


class SecretHostsSerializer(Body):
    hosts = serializers.ListField(child=serializers.CharField(), max_length=MOST_HOSTS)


class SetSecretSerializer(SecretHostsSerializer):
    name = serializers.CharField()
    value = serializers.CharField(trim_whitespace=False, write_only=True)
    environments = serializers.ListField(child=serializers.ChoiceField(Environment.choices), max_length=20)


class SecretsSetSerializer(serializers.Serializer[Any]):
    secrets = SecretSerializer(many=True)


class RevokeSecretSerializer(Body):
    version = serializers.IntegerField(min_value=1)


class Secrets(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Secret]):
    """No call returns a value."""

    queryset = Secret.objects.all()
    serializer_class = SecretSerializer
    filterset_fields = ["name", "environment"]

    @extend_schema(request=SetSecretSerializer, responses=SecretsSetSerializer)
    def create(self, request: Request) -> Response:
        """Sets the secret in each environment, rotating it where it exists."""
        secrets = actions.set_secret(**self.body(SetSecretSerializer), actor=self.actor)
        return Response(SecretsSetSerializer({"secrets": secrets}).data)

    @extend_schema(responses=SecretVersionSerializer(many=True), filters=False)
    @action(detail=True)
    def versions(self, request: Request, pk: str) -> Response:
        page = self.paginate_queryset(self.get_object().versions.select_related("author"))  # type: ignore[arg-type]
        return self.get_paginated_response(SecretVersionSerializer(page, many=True).data)  # type: ignore[arg-type]

    @extend_schema(request=SecretHostsSerializer)
    @action(detail=True, methods=["post"])
    def hosts(self, request: Request, pk: str) -> Response:
        """Only narrows. To add a host, set the secret again."""
        secret = self.get_object()
        actions.narrow_hosts(secret, **self.body(SecretHostsSerializer), actor=self.actor)
        return self.answer(secret)

    @extend_schema(request=RevokeSecretSerializer)
    @action(detail=True, methods=["post"])
    def revoke(self, request: Request, pk: str) -> Response:
        """No call starts with that version afterwards."""
        secret = self.get_object()
        version = get_object_or_404(secret.versions, number=self.body(RevokeSecretSerializer)["version"])
        actions.revoke_version(version, actor=self.actor)
        return self.answer(version.secret)
