from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

import msgspec
from django.db.models import Q
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.errors import Invalid, NotFound
from runs import actions
from runs import serializers as s
from runs.approvals.actions import decide
from runs.filters import RunFilter
from runs.live.follow import follow
from runs.models import Approval, Run
from tenants.actors import Actor
from tenants.api.base import Api


async def _server_sent(actor: Actor, run: Run, after: int) -> AsyncIterator[bytes]:
    async with aclosing(follow(actor, run, after)) as updates:
        async for update in updates:
            if update.type == "idle":
                yield b": waiting\n\n"
            else:
                number = b"id: %d\n" % update.seq if update.seq else b""
                yield b"%sevent: %s\ndata: %s\n\n" % (number, update.type.encode(), msgspec.json.encode(update.data))


class Runs(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Run]):
    queryset = Run.objects.select_related("agent", "requester")
    filterset_class = RunFilter

    def get_serializer_class(self) -> Any:
        return s.RunSummarySerializer if self.action == "list" else s.RunSerializer

    @extend_schema(
        request=s.StartSerializer,
        responses={202: s.StartedSerializer},
        parameters=[OpenApiParameter("Idempotency-Key", location="header", description="A repeat gets the same run.")],
    )
    def create(self, request: Request) -> Response:
        body = self.body(s.StartSerializer)
        agent = actions.find_agent(body["agent"], self.actor)
        if agent is None:
            raise NotFound.at("agent", "There is no such agent.")
        run = actions.start_run(
            agent,
            body["environment"],
            body["input"],
            conversation_id=body["conversation_id"],
            end_user=body["end_user"] or "",
            metadata=body["metadata"],
            interrupt=body["interrupt"],
            idempotency_key=request.headers.get("Idempotency-Key", ""),
            actor=self.actor,
        )
        return Response(s.StartedSerializer(run).data, status=202)

    @extend_schema(
        responses={(200, "text/event-stream"): OpenApiTypes.STR},
        parameters=[OpenApiParameter("Last-Event-ID", int, "header", description="Continue after this event.")],
    )
    @action(detail=True)
    def events(self, request: Request, pk: str) -> StreamingHttpResponse:
        """Stored events, masked and numbered from 1, until the run ends. Whoever started it also gets `delta` with the
        model's text as it is written, and `reset` when that text is withdrawn."""
        run = self.get_object()
        after = request.headers.get("Last-Event-ID") or "0"
        if not (after.isascii() and after.isdigit() and len(after) < 10):
            raise Invalid.at("Last-Event-ID", "This must be the number of an event.")
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        stream = _server_sent(self.actor, run, int(after))
        return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)

    def _decide(self, *, approve: bool) -> Response:
        run = self.get_object()
        body = self.body(s.DecisionSerializer)
        approval = get_object_or_404(Approval, Q(run=run) | Q(run__root=run), pk=body["approval_id"])
        decide(approval, body["hash"], approve=approve, reason=body["reason"], values=body["values"], actor=self.actor)
        run.refresh_from_db()
        return self.answer(run)

    @extend_schema(request=s.DecisionSerializer)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: str) -> Response:
        """409 if the hash differs or the call is already decided."""
        return self._decide(approve=True)

    @extend_schema(request=s.DecisionSerializer)
    @action(detail=True, methods=["post"])
    def reject(self, request: Request, pk: str) -> Response:
        return self._decide(approve=False)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        run = self.get_object()
        actions.cancel_run(run, actor=self.actor)
        return self.answer(run)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, pk: str) -> Response:
        run = self.get_object()
        actions.pause_run(run, actor=self.actor)
        return self.answer(run)

    @extend_schema(request=s.ResumeSerializer)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Continue a run that is paused, a dead letter or out of budget, or settle what holds it."""
        run = self.get_object()
        body = self.body(s.ResumeSerializer)
        actions.resume_run(run, body.pop("action"), **body, actor=self.actor)
        return self.answer(run)
