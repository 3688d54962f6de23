from typing import Any, get_args

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from reins.core.errors import Invalid
from tenants.resources.api import ResourceApi, ResourceSerializer
from tools.guardrails.actions import LONGEST_TRIAL, try_out
from tools.guardrails.models import Guardrail
from tools.guardrails.spec import Stage


class GuardrailTrialSerializer(Body):
    text = serializers.CharField(max_length=LONGEST_TRIAL, trim_whitespace=False)
    stage = serializers.ChoiceField(get_args(Stage), default="input")
    prompt = serializers.CharField(max_length=LONGEST_TRIAL, default="", help_text="For a `prompt_leak` check.")
    version = serializers.IntegerField(required=False, min_value=1, help_text="By default, the newest.")


class GuardrailFindingSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField(help_text="Of the check, from 1.")
    check = serializers.CharField()
    action = serializers.CharField()
    signs = serializers.ListField(child=serializers.CharField())


class GuardrailVerdictSerializer(serializers.Serializer[Any]):
    outcome = serializers.CharField(source="verdict.outcome", help_text="pass, flag, mask, hand_over or block")
    text = serializers.CharField(source="verdict.value", help_text="After masking.")
    findings = GuardrailFindingSerializer(source="verdict.findings", many=True)
    not_tried = serializers.ListField(child=serializers.IntegerField(), help_text="Judges, which only a run asks.")


class Guardrails(ResourceApi):
    queryset = Guardrail.objects.all()
    serializer_class = ResourceSerializer

    @extend_schema(request=GuardrailTrialSerializer, responses=GuardrailVerdictSerializer)
    @action(detail=True, methods=["post"], url_path="try")
    def try_out(self, request: Request, pk: str) -> Response:
        """What the checks make of a text. Nothing is stored."""
        guardrail, given = self.get_object(), self.body(GuardrailTrialSerializer)
        number = given.get("version")
        version = guardrail.versions.filter(number=number).first() if number else guardrail.newest
        if version is None:
            raise Invalid.at("version", f"{guardrail} has no such version.")
        verdict, judges = try_out(version, given["stage"], given["text"], given["prompt"])
        return Response(GuardrailVerdictSerializer({"verdict": verdict, "not_tried": judges}).data)
