from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from evals.evaluations import judge, reading, verdicts
from evals.evaluations.models import Evaluation, Trial
from reins.core.api import Body, MoneyField


class EstimateSerializer(serializers.Serializer[Any]):
    value = serializers.FloatField()
    low = serializers.FloatField(allow_null=True, help_text="With `high`, a 95% interval.")
    high = serializers.FloatField(allow_null=True)
    cases = serializers.IntegerField()


class ThresholdCheckSerializer(serializers.Serializer[Any]):
    rule = serializers.CharField(help_text="min, max, max_drop or max_increase.")
    limit = serializers.FloatField()
    outcome = serializers.CharField(help_text="held, missed, unmeasured or skipped.")


class MetricFindingSerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    layer = serializers.CharField(help_text="result, process or system.")
    estimate = EstimateSerializer(allow_null=True)
    baseline = EstimateSerializer(allow_null=True)
    change = EstimateSerializer(allow_null=True, help_text="Against the baseline, case by case.")
    checks = ThresholdCheckSerializer(many=True)


class EvaluationProgressSerializer(serializers.Serializer[reading.Progress]):
    done = serializers.IntegerField(help_text="Like `total`, it counts the baseline's cases too.")
    total = serializers.IntegerField()
    passed = serializers.IntegerField()
    failed = serializers.IntegerField()
    could_not_run = serializers.IntegerField(source="errors", help_text="These are failures too.")
    uncounted = serializers.IntegerField(help_text="Cases that only the judge passed.")
    reused = serializers.IntegerField()
    baseline_could_not_run = serializers.IntegerField(source="baseline_errors")
    cost_usd = MoneyField()
    judge_cost_usd = MoneyField()


class EvaluationSummarySerializer(serializers.Serializer[Evaluation]):
    id = serializers.UUIDField()
    status = serializers.ChoiceField(Evaluation.Status.choices)
    version = serializers.CharField()
    version_id = serializers.UUIDField()
    baseline = serializers.CharField(allow_null=True)
    manifest_hash = serializers.CharField()
    gate_hash = serializers.CharField()
    attempt = serializers.IntegerField()
    reasons = serializers.ListField(child=serializers.CharField(), help_text="Why it failed.")
    metrics = serializers.DictField(child=serializers.FloatField(allow_null=True), help_text="Null is not measured.")
    requester = serializers.CharField()
    created_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)


class EvaluationSerializer(EvaluationSummarySerializer):
    findings = MetricFindingSerializer(many=True)
    progress = serializers.SerializerMethodField()
    judge_agreement = serializers.SerializerMethodField()
    outdated = serializers.SerializerMethodField(help_text="Why a pass no longer counts, if so.")

    @extend_schema_field(EvaluationProgressSerializer)
    def get_progress(self, evaluation: Evaluation) -> Any:
        return EvaluationProgressSerializer(reading.progress(evaluation)).data

    @extend_schema_field(EstimateSerializer(allow_null=True))
    def get_judge_agreement(self, evaluation: Evaluation) -> Any:
        agreement = judge.agreement(evaluation) if evaluation.judge_id else None
        return agreement and EstimateSerializer(agreement).data

    def get_outdated(self, evaluation: Evaluation) -> str:
        return verdicts.why_outdated(evaluation)


class MissedExpectationSerializer(serializers.Serializer[Any]):
    scorer = serializers.CharField()
    note = serializers.CharField()
    quote = serializers.CharField(allow_blank=True)


class TrialCallSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    arguments = serializers.CharField(allow_blank=True)
    invalid = serializers.BooleanField(default=False)


class TrialSerializer(serializers.Serializer[Trial]):
    id = serializers.UUIDField()
    outcome = serializers.CharField(help_text="pending, passed, failed, error or uncounted.")
    run_id = serializers.UUIDField(allow_null=True)
    error = serializers.CharField(allow_blank=True)
    faults = MissedExpectationSerializer(many=True)
    measures = serializers.DictField(child=serializers.FloatField())
    calls = TrialCallSerializer(many=True)
    answer = serializers.CharField(allow_blank=True)
    criterion = serializers.CharField(allow_blank=True)
    judged = serializers.BooleanField(allow_null=True)
    judge_reason = serializers.CharField(allow_blank=True)
    reused = serializers.BooleanField()


class EvaluatedCaseSerializer(serializers.Serializer[reading.Pair]):
    number = serializers.IntegerField(source="result.number")
    dataset = serializers.CharField(source="result.suite")
    name = serializers.CharField(source="result.name")
    high_risk = serializers.BooleanField(source="result.high_risk")
    change = serializers.CharField(allow_blank=True, help_text="regression, improvement or same.")
    result = TrialSerializer()
    baseline = TrialSerializer(allow_null=True)


class SpotCheckSerializer(Body):
    result_id = serializers.UUIDField(help_text="The id of a case's `result` or `baseline`.")
    passed = serializers.BooleanField()
