from typing import Any, get_args

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.manifest import manifest_of
from reins.core.api import Body, MoneyField
from runs import reading
from runs.engine.events import Recovery
from runs.models import Approval, NoticePreference, Run, Status
from runs.recovery.progress import Progress, progress_of
from runs.sources import citations_of
from tenants.models import Environment


class StartSerializer(Body):
    agent = serializers.CharField(max_length=64, help_text="A name or an id.")
    environment = serializers.ChoiceField(Environment.choices)
    input = serializers.DictField(help_text='As the agent\'s `input` schema says; by default `{"message": "…"}`.')
    conversation_id = serializers.UUIDField(default=None, allow_null=True)
    end_user = serializers.CharField(max_length=200, default=None, allow_null=True)
    metadata = serializers.DictField(default=None, allow_null=True)
    interrupt = serializers.BooleanField(default=False, help_text="Stop what the conversation is still working on.")


class StartedSerializer(serializers.Serializer[Run]):
    id = serializers.UUIDField()
    status = serializers.ChoiceField(Status.choices)
    conversation_id = serializers.UUIDField()


class DecisionSerializer(Body):
    approval_id = serializers.UUIDField()
    hash = serializers.CharField(max_length=200)
    reason = serializers.CharField(max_length=2000, default="", allow_blank=True, help_text="The model sees it.")
    values = serializers.DictField(default=None, help_text="The answers to an approval node's form.")


class EditSerializer(Body):
    hash = serializers.CharField(max_length=200, help_text="Of the call as it was shown.")
    arguments = serializers.DictField(help_text="All of them. Bound ones may be left out, and cannot be changed.")
    reason = serializers.CharField(max_length=2000, default="", allow_blank=True)


class ReassignSerializer(Body):
    to = serializers.EmailField()


class NoticesSerializer(Body):
    mode = serializers.ChoiceField(NoticePreference.Mode.choices)


class ResumeSerializer(Body):
    action = serializers.ChoiceField(get_args(Recovery), default="retry")
    note = serializers.CharField(max_length=2000, default="", allow_blank=True, help_text="The model sees it.")
    budget_usd = MoneyField(min_value=0, max_value=100_000, default=None, help_text="A new limit for this run.")
    budget_tokens = serializers.IntegerField(min_value=1, max_value=10**12, default=None)


class TwinSerializer(serializers.Serializer[Any]):
    run_id = serializers.UUIDField()
    sent = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class ApprovalSerializer(serializers.Serializer[reading.Card]):
    id = serializers.UUIDField(source="approval.pk")
    run_id = serializers.UUIDField(source="approval.run_id")
    hash = serializers.CharField(source="approval.hash")
    tool = serializers.CharField(
        source="approval.tool_version.resource.name", allow_null=True, help_text="Null for an approval node."
    )
    tool_version_id = serializers.UUIDField(source="approval.tool_version_id", allow_null=True)
    arguments = serializers.DictField(help_text="Unmasked for whoever decides the call.")
    confirm = serializers.ChoiceField(Approval.Confirm.choices, source="approval.confirm")
    status = serializers.ChoiceField(Approval.Status.choices, source="approval.status")
    decided_by = serializers.CharField(source="approval.decided_by", allow_null=True)
    endorsed_by = serializers.CharField(source="approval.endorsed_by", allow_null=True, help_text="The first of two.")
    claimed_by = serializers.CharField(source="approval.claimed_by", allow_null=True)
    approvers = serializers.ListField(source="approval.approvers", child=serializers.CharField())
    message = serializers.CharField(allow_null=True, help_text="An approval node's question.")
    form = serializers.DictField(allow_null=True, help_text="The JSON Schema of the `values` that answer it.")
    edited_by = serializers.CharField(allow_null=True, help_text="The approver who wrote these arguments.")
    over_daily_cap = serializers.BooleanField(source="approval.over_daily_cap")
    same_as = TwinSerializer(many=True, source="twins", help_text="Other calls for the same write, by `unique_by`.")
    created_at = serializers.DateTimeField(source="approval.created_at")
    escalated_at = serializers.DateTimeField(source="approval.escalated_at", allow_null=True)
    expires_at = serializers.DateTimeField(source="approval.expire_at", allow_null=True)


class RunSummarySerializer(StartedSerializer):
    agent = serializers.CharField()
    agent_version_id = serializers.UUIDField(source="version_id")
    environment = serializers.ChoiceField(Environment.choices)
    requester = serializers.CharField()
    end_user = serializers.CharField(allow_blank=True)
    metadata = serializers.DictField()
    error = serializers.SerializerMethodField(help_text="Why it ended badly, or why it is held.")
    error_class = serializers.CharField(allow_blank=True)
    dead_letter = serializers.BooleanField(help_text="Its retries ran out. `resume` continues it.")
    parent_id = serializers.UUIDField(allow_null=True, help_text="The run that called this agent.")
    cost_usd = MoneyField()
    tokens = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)

    def get_error(self, run: Run) -> str | None:
        return run.error or None


class ProgressSerializer(serializers.Serializer[Progress]):
    done = serializers.IntegerField()
    remaining = serializers.IntegerField(help_text="An estimate, in nodes.")
    node = serializers.CharField(allow_null=True)


class CitationSerializer(serializers.Serializer[Any]):
    document_id = serializers.UUIDField()
    document = serializers.CharField()
    version = serializers.IntegerField(help_text="Of the document.")
    page = serializers.IntegerField(allow_null=True)
    section = serializers.CharField(allow_blank=True)
    knowledge = serializers.CharField(help_text="The index version, as in `policies@2`.")
    source = serializers.CharField(help_text="As the output cites it, in square brackets.")  # type: ignore[assignment]


class RunSerializer(RunSummarySerializer):
    output = serializers.SerializerMethodField(help_text="Unmasked for whoever started the run.")
    approvals = serializers.SerializerMethodField()
    progress = serializers.SerializerMethodField()

    @extend_schema_field(ProgressSerializer)
    def get_progress(self, run: Run) -> Any:
        return ProgressSerializer(progress_of(run)).data

    citations = serializers.SerializerMethodField(help_text="Only of documents that the reader may open now.")

    @extend_schema_field(CitationSerializer(many=True))
    def get_citations(self, run: Run) -> Any:
        knows = manifest_of(run.tenant_id, run.version_id).knowledge
        return CitationSerializer(citations_of([run], self.context["actor"])[run.pk] if knows else [], many=True).data

    def get_output(self, run: Run) -> dict[str, Any] | None:
        return reading.output_of(run, self.context["actor"])  # type: ignore[no-any-return]

    @extend_schema_field(ApprovalSerializer(many=True))
    def get_approvals(self, run: Run) -> Any:
        family = Approval.objects.filter(run__in=[run.pk, *run.descendants.values_list("pk", flat=True)])
        approvals = list(family.select_related(*reading.CARD_RELATIONS).order_by("created_at", "call"))
        return ApprovalSerializer(reading.cards(approvals, self.context["actor"]), many=True).data  # type: ignore[arg-type]
