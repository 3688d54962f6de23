from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents import write_grants
from agents.api import AgentVersionSerializer, OrderedSerializer
from agents.models import AgentVersion
from evals.releases import actions, authorship, drift, powers, reports
from evals.releases.models import DriftCheck, Kind, Release, Status
from evals.releases.tables import ReleaseFilter
from reins.core.api import Body
from tenants.api.base import Api
from tools.registry.api import ReasonSerializer


class ReleaseStageSerializer(serializers.Serializer[Any]):
    definition = serializers.DictField()
    scope = serializers.CharField()
    state = serializers.ChoiceField(["planned", "current", "done", "stopped"])
    runs = serializers.IntegerField(allow_null=True, help_text="So far, in the current stage.")
    expected_hours = serializers.FloatField(allow_null=True, help_text="At the traffic of the last 24 hours.")


class ReleaseMetricSerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    candidate = serializers.FloatField(allow_null=True)
    live = serializers.FloatField(allow_null=True)
    in_doubt = serializers.BooleanField()
    candidate_runs = serializers.IntegerField()
    live_runs = serializers.IntegerField()


class ReleaseSerializer(serializers.Serializer[Release]):
    id = serializers.UUIDField()
    agent = serializers.CharField()
    environment = serializers.CharField()
    kind = serializers.ChoiceField(Kind.choices)
    status = serializers.ChoiceField(Status.choices)
    version = serializers.CharField()
    version_id = serializers.UUIDField()
    hash = serializers.CharField()
    rollback_target = serializers.CharField(source="previous", allow_null=True)
    undoes_id = serializers.UUIDField(allow_null=True)
    evaluation_id = serializers.UUIDField(allow_null=True)
    terms = serializers.DictField(help_text="The gate's hash, thresholds, dataset versions and stages.")
    requester = serializers.CharField(allow_null=True)
    approver = serializers.CharField(allow_null=True)
    reason = serializers.CharField(allow_blank=True)
    question = serializers.CharField(allow_blank=True, help_text="What an operator is asked to settle.")
    is_watched = serializers.BooleanField()
    created_at = serializers.DateTimeField()
    approved_at = serializers.DateTimeField(allow_null=True)


class WholeReleaseSerializer(ReleaseSerializer):
    stages = serializers.SerializerMethodField()
    metrics = serializers.SerializerMethodField()
    new_powers = serializers.SerializerMethodField()
    looser_approvals = serializers.SerializerMethodField()
    grants = serializers.SerializerMethodField(help_text="The write tools that approving would grant.")
    approver_wrote = serializers.SerializerMethodField(help_text="The called agents' versions that its approver wrote.")

    @extend_schema_field(ReleaseStageSerializer(many=True))
    def get_stages(self, release: Release) -> Any:
        return ReleaseStageSerializer(reports.stages(release), many=True).data

    @extend_schema_field(ReleaseMetricSerializer(many=True))
    def get_metrics(self, release: Release) -> Any:
        return ReleaseMetricSerializer(reports.metrics(release), many=True).data

    def get_new_powers(self, release: Release) -> list[str]:
        return list(powers.gained(release.version, release.previous, release.environment, self.context["actor"]))

    def get_looser_approvals(self, release: Release) -> list[str]:
        return list(powers.loosened(release.version, release.previous))

    def get_approver_wrote(self, release: Release) -> list[str]:
        return authorship.written_by_approver(release)

    def get_grants(self, release: Release) -> list[str]:
        needs = write_grants.lacking(release.version) if release.status == Status.PENDING else []
        return [str(need.tool_version) for need in needs]


class RollbackSerializer(ReasonSerializer):
    stop_runs = serializers.BooleanField(default=False, help_text="Cancel the version's runs in flight.")


class OverrideSerializer(Body):
    environment = serializers.ChoiceField(["staging", "prod"])
    reason = serializers.CharField(max_length=500)


class Releases(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Release]):
    queryset = Release.objects.whole()
    filterset_class = ReleaseFilter

    def get_serializer_class(self) -> type[ReleaseSerializer]:
        return WholeReleaseSerializer if self.action == "retrieve" else ReleaseSerializer

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: str) -> Response:
        """Whoever wrote or requested the version cannot. This also grants the write tools that it lacks."""
        return self.answer(actions.approve(self.get_object(), actor=self.actor))

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def reject(self, request: Request, pk: str) -> Response:
        return self.answer(actions.reject(self.get_object(), **self.body(ReasonSerializer), actor=self.actor))

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, pk: str) -> Response:
        return self.answer(actions.withdraw(self.get_object(), **self.body(ReasonSerializer), actor=self.actor))

    @extend_schema(request=ReasonSerializer)
    @action(detail=True, methods=["post"])
    def advance(self, request: Request, pk: str) -> Response:
        """End a stage that has run out of time."""
        return self.answer(actions.advance(self.get_object(), **self.body(ReasonSerializer), actor=self.actor))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def extend(self, request: Request, pk: str) -> Response:
        """Give a stage that has run out of time its hours again."""
        return self.answer(actions.extend(self.get_object(), actor=self.actor))

    @extend_schema(request=RollbackSerializer)
    @action(detail=True, methods=["post"])
    def rollback(self, request: Request, pk: str) -> Response:
        """Answers with the rollback's own order."""
        return self.answer(actions.roll_back(self.get_object(), **self.body(RollbackSerializer), actor=self.actor))


class Lifecycle(Api[AgentVersion]):
    queryset = AgentVersion.objects.select_related("resource", "author")
    serializer_class = AgentVersionSerializer

    @extend_schema(request=OverrideSerializer, responses={202: OrderedSerializer})
    def override(self, request: Request, pk: str) -> Response:
        """An owner asks to release without the gate. A second person approves it like any release."""
        release = actions.request_override(self.get_object(), **self.body(OverrideSerializer), actor=self.actor)
        return Response({"release_id": release.pk}, status=202)

    @extend_schema(request=None)
    def retire(self, request: Request, pk: str) -> Response:
        """The version can never be deployed or restored again."""
        return self.answer(actions.retire(self.get_object(), actor=self.actor))


class DriftFindingSerializer(serializers.Serializer[Any]):
    subject = serializers.ChoiceField(["manifest", "worker", "provider", "model", "tool"])
    message = serializers.CharField()


class DriftCheckSerializer(serializers.Serializer[DriftCheck]):
    id = serializers.UUIDField()
    agent = serializers.CharField(source="deployment.agent")
    environment = serializers.CharField(source="deployment.environment")
    version = serializers.CharField(source="deployment.version")
    on_drift = serializers.ChoiceField(DriftCheck.Response.choices)
    is_blocked = serializers.BooleanField(source="deployment.is_blocked")
    findings = DriftFindingSerializer(many=True)
    workers = serializers.IntegerField(help_text="How many workers reported on this version.")
    checked_at = serializers.DateTimeField(allow_null=True)


class DriftResponseSerializer(Body):
    on_drift = serializers.ChoiceField(DriftCheck.Response.choices)


class DriftChecks(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[DriftCheck]):
    queryset = DriftCheck.objects.select_related("deployment__agent", "deployment__version__resource")
    serializer_class = DriftCheckSerializer

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def check(self, request: Request, pk: str) -> Response:
        return self.answer(drift.check_drift(self.get_object(), actor=self.actor))

    @extend_schema(request=DriftResponseSerializer)
    @action(detail=True, methods=["post"], url_path="response")
    def respond(self, request: Request, pk: str) -> Response:
        """Choose whether drift only alerts, or also blocks new runs."""
        check = self.get_object()
        return self.answer(drift.set_response(check, **self.body(DriftResponseSerializer), actor=self.actor))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="accept-models")
    def accept_models(self, request: Request, pk: str) -> Response:
        """Agree to the models that providers now report serving."""
        return self.answer(drift.accept_models(self.get_object(), actor=self.actor))
