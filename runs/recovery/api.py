from typing import get_args

from django.http import Http404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import MoneyField
from runs.engine.events import Recovery
from runs.models import Run
from runs.recovery.holds import DEAD_LETTERS, HELD, Hold, Kind, holds
from tenants.api.base import Api


def _one_of(values: object) -> str:
    return ", ".join(f"`{each}`" for each in get_args(values))


class HeldRunSerializer(serializers.Serializer[Hold]):
    id = serializers.UUIDField(source="run.pk", help_text="The run's. `POST /runs/{id}/resume` acts on it.")
    agent = serializers.CharField(source="run.agent")
    environment = serializers.CharField(source="run.environment")
    kind = serializers.CharField(help_text=f"One of {_one_of(Kind)}.")
    node = serializers.CharField()
    cause = serializers.CharField()
    tool = serializers.CharField(allow_blank=True)
    arguments = serializers.DictField(allow_null=True)
    checkpoint = serializers.CharField(source="checkpoint_name", allow_null=True, help_text="What finished last.")
    cost_usd = MoneyField(source="run.cost_usd")
    suggestion = serializers.CharField()
    actions = serializers.ListField(child=serializers.CharField(), help_text=f"Which apply of {_one_of(Recovery)}.")
    values = serializers.DictField(source="context", help_text="The input and each node's latest output, masked.")
    created_at = serializers.DateTimeField(source="run.created_at")


class HeldRuns(Api[Run]):
    """Runs that wait for a person because a node failed or a write's outcome is unknown."""

    queryset = HELD
    serializer_class = HeldRunSerializer  # type: ignore[assignment]

    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(self.get_queryset()) or []
        return self.get_paginated_response(HeldRunSerializer(holds(page), many=True).data)  # type: ignore[arg-type]

    def retrieve(self, request: Request, pk: str) -> Response:
        for hold in holds([self.get_object()]):
            return Response(HeldRunSerializer(hold).data)
        raise Http404


class DeadLetters(HeldRuns):
    """Runs whose retries ran out, and that can be continued."""

    queryset = DEAD_LETTERS
