from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evals.datasets.api import CapturedSerializer, CaptureSerializer
from evals.datasets.models import Dataset
from evals.quality import actions
from evals.quality.checks import delete_checks
from evals.quality.filters import AssessmentFilter
from evals.quality.models import ASSESSMENTS, BEST_SCORE, LONGEST_COMMENT, Assessment, Checks
from evals.quality.report import GROUPS, report
from reins.core.api import Body
from reins.core.errors import Invalid
from runs.models import Conversation, Run
from tenants.api.base import Api


class SpokenSerializer(Body):
    comment = serializers.CharField(default="", allow_blank=True, max_length=LONGEST_COMMENT)
    end_user = serializers.CharField(default="", allow_blank=True, help_text="As given when the run was started.")


class GiveFeedbackSerializer(SpokenSerializer):
    helpful = serializers.BooleanField(allow_null=True, help_text="Null takes the feedback back.")


class GiveScoreSerializer(SpokenSerializer):
    score = serializers.IntegerField(min_value=1, max_value=BEST_SCORE)


class GiveReviewSerializer(Body):
    good = serializers.BooleanField()
    note = serializers.CharField(default="", allow_blank=True, max_length=LONGEST_COMMENT)


class FeedbackSerializer(serializers.Serializer[Assessment]):
    run_id = serializers.UUIDField()
    helpful = serializers.BooleanField(allow_null=True)
    comment = serializers.CharField()


class ClosingScoreSerializer(serializers.Serializer[Assessment]):
    run_id = serializers.UUIDField()
    score = serializers.IntegerField()
    comment = serializers.CharField(source="score_comment")


class RuleFindingSerializer(serializers.Serializer[Any]):
    rule = serializers.CharField()
    node = serializers.CharField()
    broken = serializers.BooleanField(help_text="False if the rule could not be evaluated.")
    excerpt = serializers.CharField()
    error = serializers.CharField()


class AssessmentSerializer(serializers.ModelSerializer[Assessment]):
    run_id = serializers.UUIDField()
    agent = serializers.CharField(source="run.version.resource.name")
    version = serializers.IntegerField(source="run.version.number")
    waiting = serializers.BooleanField(source="is_waiting")
    findings = RuleFindingSerializer(many=True)
    reviewer = serializers.CharField(source="reviewer.name", allow_null=True)

    class Meta:
        model = Assessment
        fields = [
            *("run_id", "agent", "version", "intent", "nodes", "waiting", "helpful", "comment", "score"),
            *("score_comment", "flagged", "findings", "good", "note", "reviewer", "reviewed_at", "created_at"),
        ]


class QualityEstimateSerializer(serializers.Serializer[Any]):
    value = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()


class QualityLineSerializer(serializers.Serializer[Any]):
    agent = serializers.CharField()
    group = serializers.CharField()
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="By `signal`.")
    helpful = QualityEstimateSerializer(allow_null=True)
    flagged = QualityEstimateSerializer(allow_null=True)
    score = QualityEstimateSerializer(allow_null=True)
    filter = serializers.DictField(child=serializers.CharField(), help_text="Finds its runs in `/assessments`.")


class QualityReportSerializer(serializers.Serializer[Any]):
    results = QualityLineSerializer(many=True)


class ChecksSerializer(serializers.ModelSerializer[Checks]):
    agent_id = serializers.UUIDField()
    document = serializers.DictField()

    class Meta:
        model = Checks
        fields = ["id", "name", "agent_id", "document", "checked_until"]


class RunOpinions(Api[Run]):
    queryset = Run.objects.all()

    @extend_schema(request=GiveFeedbackSerializer, responses=FeedbackSerializer)
    def feedback(self, request: Request, pk: str) -> Response:
        given = actions.give_feedback(self.get_object(), **self.body(GiveFeedbackSerializer), actor=self.actor)
        return Response(FeedbackSerializer(given).data)

    @extend_schema(request=GiveReviewSerializer, responses=AssessmentSerializer)
    def review(self, request: Request, pk: str) -> Response:
        reviewed = actions.review(self.get_object(), **self.body(GiveReviewSerializer), actor=self.actor)
        return Response(AssessmentSerializer(reviewed).data)


class Scores(Api[Conversation]):
    queryset = Conversation.objects.all()

    @extend_schema(request=GiveScoreSerializer, responses=ClosingScoreSerializer)
    def score(self, request: Request, pk: str) -> Response:
        scored = actions.score_conversation(self.get_object(), **self.body(GiveScoreSerializer), actor=self.actor)
        return Response(ClosingScoreSerializer(scored).data)


class Assessments(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Assessment]):
    """`?signal=waiting` is the review queue. An assessment has its run's id."""

    queryset = ASSESSMENTS
    serializer_class = AssessmentSerializer
    filterset_class = AssessmentFilter

    @extend_schema(
        parameters=[OpenApiParameter("by", enum=list(GROUPS))], responses=QualityReportSerializer, filters=True
    )
    @action(detail=False)
    def report(self, request: Request) -> Response:
        by = request.query_params.get("by", "agent")
        if by not in GROUPS:
            raise Invalid.at("by", f"This must be one of {', '.join(GROUPS)}.")
        lines = report(self.filter_queryset(Assessment.objects.visible_to(self.actor)), by)
        return Response(QualityReportSerializer({"results": lines}).data)

    @extend_schema(request=CaptureSerializer, responses={201: CapturedSerializer})
    @action(detail=True, methods=["post"])
    def capture(self, request: Request, pk: str) -> Response:
        """Save the run as a case. One that is faulted does not become the expected behaviour."""
        assessment, chosen = self.get_object(), self.body(CaptureSerializer)["dataset_id"]
        dataset = get_object_or_404(Dataset.objects.visible_to(self.actor), pk=chosen) if chosen else None
        return Response(CapturedSerializer(actions.make_case(assessment, dataset, actor=self.actor)).data, status=201)


class AgentChecks(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Checks]):
    """Save them with `/apply`."""

    queryset = Checks.objects.all()
    serializer_class = ChecksSerializer

    def destroy(self, request: Request, pk: str) -> Response:
        delete_checks(self.get_object(), actor=self.actor)
        return Response(status=204)
