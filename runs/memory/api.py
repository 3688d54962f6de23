from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from runs.memory import actions
from runs.memory.models import LONGEST, Memory
from tenants.api.base import Api
from tenants.models import Environment


class MemorySerializer(serializers.ModelSerializer[Memory]):
    agent = serializers.CharField(source="agent.name")
    text = serializers.CharField()
    source = serializers.ChoiceField(["run", "person"], help_text="`person` once they have corrected it.")  # type: ignore[assignment]
    run_id = serializers.UUIDField(help_text="The run in which it was first said.")

    class Meta:
        model = Memory
        fields = [
            *("id", "agent", "environment", "kind", "text"),
            *("source", "run_id", "created_at", "edited_at", "expires_at"),
        ]


class CorrectMemorySerializer(Body):
    text = serializers.CharField(max_length=LONGEST)


class WhoseMemoriesSerializer(Body):
    end_user = serializers.CharField(max_length=200, required=False, help_text="Without it, the key's holder.")


class MemoryQuerySerializer(serializers.Serializer[Any]):
    end_user = serializers.CharField(max_length=200, default="", help_text="Without it, the key's holder.")
    agent = serializers.CharField(max_length=64, required=False, source="agent__name", help_text="Its name.")
    environment = serializers.ChoiceField(Environment.choices, required=False)


class ForgottenSerializer(serializers.Serializer[Any]):
    deleted = serializers.IntegerField()


class Memories(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Memory]):
    queryset = Memory.objects.select_related("agent")
    serializer_class = MemorySerializer

    def get_queryset(self) -> QuerySet[Memory]:
        if self.action != "list" or getattr(self, "swagger_fake_view", False):
            return super().get_queryset()
        query = MemoryQuerySerializer(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        filters = dict(query.validated_data)
        return actions.memories_of(filters.pop("end_user"), self.actor).filter(**filters).select_related("agent")

    @extend_schema(parameters=[MemoryQuerySerializer])
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """What agents remember about the key's holder, or about one of their end users."""
        return super().list(request, *args, **kwargs)

    @extend_schema(request=CorrectMemorySerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        memory = self.get_object()
        actions.correct_memory(memory, **self.body(CorrectMemorySerializer), actor=self.actor)
        return self.answer(memory)

    def destroy(self, request: Request, pk: str) -> Response:
        actions.forget_memory(self.get_object(), actor=self.actor)
        return Response(status=204)

    @extend_schema(request=WhoseMemoriesSerializer, responses=ForgottenSerializer)
    @action(detail=False, methods=["post"])
    def forget(self, request: Request) -> Response:
        """Delete all of one person's memories, with every agent and in every environment."""
        return Response({"deleted": actions.forget_everything(**self.body(WhoseMemoriesSerializer), actor=self.actor)})
