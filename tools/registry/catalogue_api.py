from django.db.models import Model
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from tenants.api.base import Api
from tenants.resources.api import SavedSerializer
from tools.registry import publishing


class OfferSerializer(serializers.Serializer[publishing.Offer]):
    version_id = serializers.UUIDField(source="id")
    publisher = serializers.CharField()
    name = serializers.CharField()
    number = serializers.IntegerField()
    document = serializers.JSONField()


class SubscriptionSerializer(Body):
    version_id = serializers.UUIDField()
    name = serializers.CharField(max_length=64, default="", help_text="For the copy. By default, the publisher's.")
    secret = serializers.CharField(max_length=64, default="", help_text="The name of your own secret.")
    client_id = serializers.CharField(max_length=500, default="", help_text="For OAuth2.")


class ToolCatalogue(Api[Model]):
    filter_backends = ()
    serializer_class = OfferSerializer  # type: ignore[assignment]

    @extend_schema(
        parameters=[OpenApiParameter("q", str), *(OpenApiParameter(name, exclude=True) for name in ("cursor", "limit"))]
    )
    def list(self, request: Request) -> Response:
        """The first 200 tools that other tenants offer. `q` searches their names and publishers."""
        offers = publishing.catalogue(request.query_params.get("q", ""), actor=self.actor)
        return Response({"results": self.get_serializer(offers, many=True).data, "next": None})

    @extend_schema(request=SubscriptionSerializer, responses={201: SavedSerializer})
    @action(detail=False, methods=["post"])
    def subscribe(self, request: Request) -> Response:
        """Take a read-only copy, or add a later version to the copy that you have."""
        saved = publishing.subscribe(**self.body(SubscriptionSerializer), actor=self.actor)
        return Response(SavedSerializer(saved).data, status=201)
