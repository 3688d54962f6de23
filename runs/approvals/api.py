from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs import reading
from runs import serializers as s
from runs.approvals import actions
from runs.approvals.notices import choose_mode, mode_of
from runs.filters import ApprovalFilter
from runs.models import Approval
from tenants.api.base import Api


class Approvals(Api[Approval]):
    queryset = Approval.objects.select_related(*reading.CARD_RELATIONS)
    serializer_class: Any = s.ApprovalSerializer  # of its card
    filterset_class = ApprovalFilter

    def _card(self) -> Response:
        return Response(self.get_serializer(reading.cards([self.get_object()], self.actor)[0]).data)

    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(self.filter_queryset(self.get_queryset())) or []
        return self.get_paginated_response(self.get_serializer(reading.cards(page, self.actor), many=True).data)

    def retrieve(self, request: Request, pk: str) -> Response:
        return self._card()

    @extend_schema(request=s.EditSerializer)
    @action(detail=True, methods=["post"])
    def edit(self, request: Request, pk: str) -> Response:
        """Closes this approval. The run then opens another for the new arguments, under their own hash and tier."""
        approval, body = self.get_object(), self.body(s.EditSerializer)
        actions.edit(approval, body["hash"], body["arguments"], reason=body["reason"], actor=self.actor)
        return self._card()

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def claim(self, request: Request, pk: str) -> Response:
        """409 if someone else has claimed it."""
        actions.claim(self.get_object(), actor=self.actor)
        return self._card()

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def release(self, request: Request, pk: str) -> Response:
        actions.release(self.get_object(), actor=self.actor)
        return self._card()

    @extend_schema(request=s.ReassignSerializer)
    @action(detail=True, methods=["post"])
    def reassign(self, request: Request, pk: str) -> Response:
        actions.reassign(self.get_object(), self.body(s.ReassignSerializer)["to"], actor=self.actor)
        return self._card()

    @extend_schema(responses=s.NoticesSerializer, filters=False)
    @action(detail=False, pagination_class=None)
    def notices(self, request: Request) -> Response:
        """How you are mailed about waiting calls."""
        return Response({"mode": mode_of(self.actor)})

    @extend_schema(request=s.NoticesSerializer, responses=s.NoticesSerializer)
    @notices.mapping.put
    def choose_notices(self, request: Request) -> Response:
        body = self.body(s.NoticesSerializer)
        choose_mode(body["mode"], actor=self.actor)
        return Response(body)
