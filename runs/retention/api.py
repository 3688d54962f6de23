from typing import Any

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from runs.models import Run
from runs.retention import actions
from runs.retention.models import Hold, Retention
from tenants.api.base import Api
from tenants.models import Member
from tenants.roles import Permission


class VisibleField(serializers.PrimaryKeyRelatedField[Any]):
    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().visible_to(self.context["actor"])  # type: ignore[union-attr, no-any-return]


class RevealSerializer(Body):
    seq = serializers.IntegerField(min_value=1, max_value=2**31 - 1, help_text="The number of the event.")
    reason = serializers.CharField(max_length=500)


class RetentionSerializer(Body):
    days = serializers.IntegerField(allow_null=True, help_text="After a run ends. With null, originals are kept.")


class EraseSerializer(Body):
    reason = serializers.CharField(max_length=500)
    member = VisibleField(queryset=Member.objects.all(), pk_field=serializers.UUIDField(), default=None)
    end_user = serializers.CharField(max_length=200, default="")


class PlaceHoldSerializer(EraseSerializer):
    run = VisibleField(queryset=Run.objects.all(), pk_field=serializers.UUIDField(), default=None)


class ErasedSerializer(serializers.Serializer[actions.Erased]):
    runs = serializers.IntegerField()
    waiting = serializers.IntegerField(
        help_text="Under a hold or still ending. They are erased as soon as they can be."
    )
    memories = serializers.IntegerField(help_text="Out of use at once, even where a hold keeps them.")


class HoldSerializer(serializers.ModelSerializer[Hold]):
    class Meta:
        model = Hold
        fields = ["id", "covers", "reason", "placed_by", "created_at", "released_at"]


class Originals(Api[Run]):
    queryset = Run.objects.all()

    @extend_schema(request=RevealSerializer, responses=OpenApiTypes.OBJECT)
    def reveal(self, request: Request, pk: str) -> Response:
        """An event's private fields, unmasked. The reason goes into the audit log."""
        run = self.get_object()
        self.actor.require(Permission.REVEAL, run)
        return Response(actions.reveal(run, **self.body(RevealSerializer), actor=self.actor))


class Settings(Api[Retention]):
    serializer_class = RetentionSerializer

    def read(self, request: Request) -> Response:
        self.actor.require(Permission.VIEW_AUDIT)
        return self.answer(Retention.objects.first() or Retention())

    def write(self, request: Request) -> Response:
        return self.answer(actions.set_retention(**self.body(RetentionSerializer), actor=self.actor))

    @extend_schema(request=EraseSerializer, responses=ErasedSerializer)
    def erase(self, request: Request) -> Response:
        """Erase the memories, and the text of every run, of one member or end user. This cannot be undone."""
        self.actor.require(Permission.MANAGE_DATA)
        return Response(ErasedSerializer(actions.erase_person(**self.body(EraseSerializer), actor=self.actor)).data)


class Holds(mixins.ListModelMixin, Api[Hold]):
    queryset = Hold.objects.all()
    serializer_class = HoldSerializer

    @extend_schema(request=PlaceHoldSerializer, responses={201: HoldSerializer})
    def create(self, request: Request) -> Response:
        """Name a run, a member or an end user, or none of them to hold everything."""
        self.actor.require(Permission.MANAGE_DATA)
        return self.answer(actions.place_hold(**self.body(PlaceHoldSerializer), actor=self.actor), 201)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def release(self, request: Request, pk: str) -> Response:
        hold = self.get_object()
        actions.release_hold(hold, actor=self.actor)
        return self.answer(hold)
