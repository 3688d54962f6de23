from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from tenants.api.base import Api
from tenants.roles import Permission
from tenants.support import grants
from tenants.support.models import Quota, SupportGrant, SupportPolicy, SupportUse
from tenants.support.quotas import quota_of


class SupportGrantSerializer(serializers.ModelSerializer[SupportGrant]):
    operator = serializers.EmailField(source="operator.email")
    status = serializers.ChoiceField(SupportGrant.Status.choices)
    approved_by = serializers.CharField(allow_null=True)

    class Meta:
        model = SupportGrant
        fields = (
            *("id", "operator", "reason", "hours", "status", "approved_by"),
            *("created_at", "started_at", "expires_at", "revoked_at"),
        )


class SupportUseSerializer(serializers.ModelSerializer[SupportUse]):
    class Meta:
        model = SupportUse
        fields = ("id", "page", "path", "created_at")


class SupportPolicySerializer(Body):
    needs_approval = serializers.BooleanField()


class QuotaSerializer(serializers.ModelSerializer[Quota]):
    class Meta:
        model = Quota
        fields = ("requests_per_second", "runs_in_progress", "runs_per_day", "agents")


class SupportGrants(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[SupportGrant]):
    """Platform operators' access to this tenant."""

    queryset = SupportGrant.objects.select_related("operator", "approved_by")
    serializer_class = SupportGrantSerializer

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def approve(self, request: Request, pk: Any) -> Response:
        grants.approve_grant(self.get_object(), actor=self.actor)
        return self.answer(self.get_object())

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def revoke(self, request: Request, pk: Any) -> Response:
        """Ends a grant, or refuses a request."""
        grants.revoke_grant(self.get_object(), actor=self.actor)
        return self.answer(self.get_object())

    @extend_schema(responses=SupportUseSerializer(many=True))
    @action(["GET"], detail=True)
    def uses(self, request: Request, pk: Any) -> Response:
        uses: Any = self.get_object().uses.all()
        page: Any = self.paginate_queryset(uses)
        return self.get_paginated_response(SupportUseSerializer(page, many=True).data)


class Policy(Api[SupportPolicy]):
    """Whether an operator's grant waits for an owner's approval."""

    serializer_class = SupportPolicySerializer

    def retrieve(self, request: Request) -> Response:
        self.actor.require(Permission.VIEW_AUDIT)
        return self.answer(SupportPolicy.current())

    def update(self, request: Request) -> Response:
        return self.answer(grants.set_policy(**self.body(SupportPolicySerializer), actor=self.actor))


class Limits(Api[Quota]):
    """The limits that platform operators have set for this tenant."""

    serializer_class = QuotaSerializer

    def retrieve(self, request: Request) -> Response:
        return self.answer(quota_of(self.actor.tenant))
