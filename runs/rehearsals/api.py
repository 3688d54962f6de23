from typing import Any, get_args

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import AgentVersion
from reins.core.api import Body
from reins.core.errors import NotFound
from runs.engine.script import FaultName
from runs.models import Run, Status
from runs.rehearsals import actions, findings
from runs.rehearsals.models import Purpose, Rehearsal
from tenants.api.base import Api
from tenants.models import Environment


class ReplaySerializer(Body):
    version_id = serializers.UUIDField(default=None, help_text="Another version of the same agent.")
    from_seq = serializers.IntegerField(default=0, min_value=0, help_text="Comparing starts at this event.")
    on_divergence = serializers.ChoiceField(["stop", "live"], default="stop")


class DrillSerializer(Body):
    environment = serializers.ChoiceField(Environment.choices, default="dev")
    input = serializers.DictField()
    node = serializers.CharField(max_length=64)
    tool = serializers.CharField(max_length=64, default="", help_text="Strike this tool of an llm node, not its model.")
    fault = serializers.ChoiceField(get_args(FaultName))
    always = serializers.BooleanField(default=True, help_text="Or only the first attempt.")


class FindingSerializer(serializers.Serializer[findings.Verdict]):
    outcome = serializers.CharField()
    headline = serializers.CharField()
    detail = serializers.CharField(allow_blank=True)
    difference = serializers.CharField(allow_blank=True)
    run_id = serializers.UUIDField(allow_null=True, help_text="Where it diverged, which may be a called agent.")
    node = serializers.CharField(allow_blank=True)


class RehearsedLineSerializer(serializers.Serializer[findings.Line]):
    seq = serializers.IntegerField()
    node = serializers.CharField(allow_blank=True)
    title = serializers.CharField()
    sent = serializers.JSONField(allow_null=True)
    got = serializers.JSONField(allow_null=True)
    how = serializers.CharField(allow_blank=True)
    fetched_at = serializers.DateTimeField(allow_null=True)
    diverged = serializers.BooleanField()


class LinePairSerializer(serializers.Serializer[Any]):
    original = RehearsedLineSerializer(allow_null=True)
    rehearsed = RehearsedLineSerializer(allow_null=True)


class RehearsalSummarySerializer(serializers.Serializer[Rehearsal]):
    id = serializers.UUIDField(help_text="Also the id of its run.")
    purpose = serializers.ChoiceField(Purpose.choices)
    source_id = serializers.UUIDField(allow_null=True)
    status = serializers.ChoiceField(Status.choices, source="run.status")
    started_by = serializers.CharField()
    settings = serializers.DictField()
    created_at = serializers.DateTimeField()


class RehearsalSerializer(RehearsalSummarySerializer):
    verdict = serializers.SerializerMethodField()
    steps = serializers.SerializerMethodField()

    @extend_schema_field(FindingSerializer(allow_null=True))
    def get_verdict(self, rehearsal: Rehearsal) -> Any:
        found = findings.verdict(rehearsal)
        return found and FindingSerializer(found).data

    @extend_schema_field(LinePairSerializer(many=True))
    def get_steps(self, rehearsal: Rehearsal) -> Any:
        pairs = findings.steps(rehearsal, self.context["actor"])
        return LinePairSerializer([{"original": left, "rehearsed": right} for left, right in pairs], many=True).data


def _started(run: Run) -> Response:
    return Response(RehearsalSummarySerializer(Rehearsal.objects.get(pk=run.pk)).data, status=202)


class Rehearsals(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Rehearsal]):
    queryset = Rehearsal.objects.select_related("run")

    def get_serializer_class(self) -> Any:
        return RehearsalSummarySerializer if self.action == "list" else RehearsalSerializer


class Replays(Api[Run]):
    queryset = Run.objects.all()

    @extend_schema(request=ReplaySerializer, responses={202: RehearsalSummarySerializer})
    def replay(self, request: Request, pk: str) -> Response:
        """Run it again on its recorded results, with no outside effect."""
        source, body, version = self.get_object(), self.body(ReplaySerializer), None
        if version_id := body.pop("version_id"):
            version = AgentVersion.objects.visible_to(self.actor).filter(pk=version_id).first()
            if version is None:
                raise NotFound.at("version_id", "There is no such version.")
        return _started(actions.replay(source, version=version, **body, actor=self.actor))


class Drills(Api[AgentVersion]):
    queryset = AgentVersion.objects.all()

    @extend_schema(request=DrillSerializer, responses={202: RehearsalSummarySerializer})
    def drill(self, request: Request, pk: str) -> Response:
        """Run it with a fault at one node. Writes are simulated."""
        version, body = self.get_object(), self.body(DrillSerializer)
        return _started(actions.drill(version, body.pop("environment"), body.pop("input"), **body, actor=self.actor))
