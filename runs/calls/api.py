from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.calls.actions import continue_runs
from tenants.api.base import Api
from tenants.budgets.models import Budget


class ContinuedSerializer(serializers.Serializer[Any]):
    continued = serializers.IntegerField()


class StoppedRuns(Api[Budget]):
    queryset = Budget.objects.all()

    @extend_schema(request=None, responses=ContinuedSerializer)
    def go_on(self, request: Request, pk: str) -> Response:
        """Continue the runs that this budget stopped, up to 200 at a time."""
        return Response({"continued": continue_runs(self.get_object(), actor=self.actor)})
