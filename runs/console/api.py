from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from agents import trials
from agents.models import ToolTrial
from reins.core.api import Body
from runs.console import actions, calls
from runs.console.forms import TRIED_IN, CallFilter
from runs.models import Run
from runs.pages.forms import refusal_of
from runs.serializers import StartedSerializer
from tenants.api.base import Api
from tools.registry.api import FiguresSerializer
from tools.registry.models import ToolVersion


class TrySerializer(Body):
    arguments = serializers.DictField(default=dict)
    environment = serializers.ChoiceField(TRIED_IN, default="dev")
    end_user = serializers.CharField(max_length=200, default="")
    metadata = serializers.DictField(default=None)


class NewTrialSerializer(Body):
    agents = serializers.ListField(child=serializers.CharField(max_length=64), min_length=1, max_length=200)
    hours = serializers.IntegerField(min_value=1, max_value=trials.MOST_HOURS, default=trials.DEFAULT_HOURS)
    environment = serializers.ChoiceField(TRIED_IN, default=None, help_text="Where to deploy the new versions.")


class ToolTrialSerializer(serializers.Serializer[ToolTrial]):
    id = serializers.UUIDField()
    tool = serializers.CharField(source="tool_version")
    tool_version_id = serializers.UUIDField()
    replaced = serializers.ListField(child=serializers.CharField())
    agent_version_ids = serializers.ListField(child=serializers.UUIDField(), source="agent_versions")
    created_at = serializers.DateTimeField()
    ends_at = serializers.DateTimeField()


class ObservedTrialSerializer(ToolTrialSerializer):
    figures = serializers.SerializerMethodField(help_text="By version.")

    @extend_schema_field(serializers.DictField(child=FiguresSerializer()))
    def get_figures(self, trial: ToolTrial) -> dict[str, Any]:
        return {name: FiguresSerializer(each).data for name, each in calls.observed(trial).items()}


class ToolCallSerializer(serializers.Serializer[calls.Call]):
    run_id = serializers.UUIDField(source="run.pk")
    call = serializers.IntegerField(help_text="The number of the event that asked for it.")
    at = serializers.DateTimeField()
    tool = serializers.CharField()
    agent = serializers.CharField(source="run.agent")
    agent_version_id = serializers.UUIDField(source="run.version_id")
    environment = serializers.CharField(source="run.environment")
    user = serializers.CharField(source="run.requester")
    end_user = serializers.CharField(source="run.end_user", allow_blank=True)
    arguments = serializers.DictField(help_text="Masked.")
    status = serializers.ChoiceField(calls.Status.choices)
    summary = serializers.CharField(allow_blank=True, help_text="Of the result or the error, masked.")
    duration_ms = serializers.IntegerField(allow_null=True)


class Trying(Api[ToolVersion]):
    queryset = ToolVersion.objects.select_related("resource__project")

    @extend_schema(request=TrySerializer, responses={202: StartedSerializer})
    @action(detail=True, methods=["post"], url_path="try")
    def try_it(self, request: Request, pk: str) -> Response:
        """Start a run that makes this one call. Its output is the tool's result."""
        key = request.headers.get("Idempotency-Key", "")
        run = actions.try_tool(self.get_object(), **self.body(TrySerializer), idempotency_key=key, actor=self.actor)
        return Response(StartedSerializer(run).data, status=202)

    @extend_schema(request=NewTrialSerializer, responses={201: ToolTrialSerializer})
    @action(detail=True, methods=["post"])
    def trials(self, request: Request, pk: str) -> Response:
        """Save a version of each agent that pins this one, and begin observing it."""
        trial = trials.start_trial(self.get_object(), **self.body(NewTrialSerializer), actor=self.actor)
        return Response(ToolTrialSerializer(trial).data, status=201)


class ToolTrials(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[ToolTrial]):
    queryset = ToolTrial.objects.select_related("tool_version__resource")

    def get_serializer_class(self) -> Any:
        return ToolTrialSerializer if self.action == "list" else ObservedTrialSerializer


class ToolCalls(Api[Run]):
    queryset = Run.objects.all()
    serializer_class = ToolCallSerializer  # type: ignore[assignment]

    @extend_schema(
        parameters=[
            *(OpenApiParameter(name, str) for name in CallFilter.base_fields),
            *(OpenApiParameter(name, exclude=True) for name in ("cursor", "limit")),
        ]
    )
    def list(self, request: Request) -> Response:
        """The newest run first. Follow `next` until it is null: with a rare filter, a page can be short or empty."""
        form = CallFilter(request.query_params)
        if not form.is_valid():
            raise refusal_of(form)
        found, before = calls.page(self.actor, **form.cleaned_data)
        following = before and replace_query_param(request.build_absolute_uri(), "before", str(before))
        return Response({"results": self.get_serializer(found, many=True).data, "next": following})
