from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import AgentVersion
from evals.evaluations import actions, reading
from evals.evaluations.filters import EvaluationFilter
from evals.evaluations.models import Evaluation, Trial
from evals.evaluations.serializers import (
    EvaluatedCaseSerializer,
    EvaluationSerializer,
    EvaluationSummarySerializer,
    SpotCheckSerializer,
)
from reins.core.api import Pages
from reins.core.errors import Invalid, NotFound
from tenants.api.base import Api


class InOrder(Pages):
    ordering = "number"


class Evaluate(Api[AgentVersion]):
    queryset = AgentVersion.objects.select_related("resource")
    serializer_class: Any = EvaluationSerializer

    @extend_schema(request=None, responses={202: EvaluationSerializer})
    def evaluate(self, request: Request, pk: str) -> Response:
        """Run the gate's cases on this version and on the live one. 409 if the version cannot run in `test`."""
        return self.answer(actions.evaluate(self.get_object(), actor=self.actor), 202)


class Evaluations(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Evaluation]):
    queryset = Evaluation.objects.select_related("version__resource", "baseline__resource", "requester")
    filterset_class = EvaluationFilter

    def get_serializer_class(self) -> Any:
        return EvaluationSummarySerializer if self.action == "list" else EvaluationSerializer

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        evaluation = self.get_object()
        actions.cancel_evaluation(evaluation, actor=self.actor)
        return self.answer(evaluation)

    @extend_schema(
        parameters=[OpenApiParameter("only", enum=[name for name in reading.FILTERS if name])],
        responses=EvaluatedCaseSerializer(many=True),
        filters=False,
    )
    @action(detail=True, pagination_class=InOrder)
    def cases(self, request: Request, pk: str) -> Response:
        evaluation, only = self.get_object(), request.query_params.get("only", "")
        if only not in reading.FILTERS:
            raise Invalid.at("only", "This must be failed, regressions or improvements.")
        page: Any = self.paginate_queryset(reading.trials(evaluation, self.actor, only))  # type: ignore[arg-type]
        pairs: Any = reading.pairs(evaluation, page, self.actor)
        return self.get_paginated_response(EvaluatedCaseSerializer(pairs, many=True).data)

    @extend_schema(request=SpotCheckSerializer)
    @action(detail=True, methods=["post"], url_path="spot-checks")
    def spot_checks(self, request: Request, pk: str) -> Response:
        """Give your own verdict on an answer that the judge saw."""
        evaluation, body = self.get_object(), self.body(SpotCheckSerializer)
        trial = Trial.objects.visible_to(self.actor).filter(evaluation=evaluation, pk=body["result_id"]).first()
        if trial is None:
            raise NotFound.at("result_id", "This evaluation has no such result.")
        actions.spot_check(trial, body["passed"], actor=self.actor)
        return self.answer(evaluation)
