import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import uuid4

from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from agents.manifest import Manifest, manifest_of
from agents.models import Agent, Deployment, permission_to_run
from agents.spec import MESSAGE_INPUT
from reins.core.errors import Conflict
from reins.core.specs import canonical
from runs import actions
from runs.approvals.cards import APPROVALS, Card, cards
from runs.engine import records
from runs.engine.events.knowledge import Citation
from runs.models import Approval, Conversation, Event, Run, Status
from runs.pages.forms import InputForm
from runs.pages.requests import id_in
from runs.pages.rows import Row
from runs.pages.trace import traces
from runs.rehearsals.models import rehearsed
from runs.sources import citations_of
from tenants.actors import Actor
from tenants.models import Environment
from tenants.pages import FormPage

MOST_TURNS = 50
MOST_CONVERSATIONS = 15


@dataclass(frozen=True)
class Turn:
    run: Run
    given: dict[str, Any]
    steps: list[Row]
    settled: int  # the latest model call that has ended, whose streamed text is no longer shown
    setback: str  # why that call failed, if it did
    waiting: list[Card]
    output: dict[str, Any] | None
    citations: list[Citation]

    @property
    def asked(self) -> str | None:
        return _message(self.given)

    @property
    def answer(self) -> str | None:
        return _message(self.output or {})


def _message(value: dict[str, Any]) -> str | None:
    message = value.get("message")
    return message if isinstance(message, str) and len(value) == 1 else None


def _turns(runs: list[Run], actor: Actor) -> list[Turn]:
    """`runs` are the actor's own, so their input and output are shown unmasked."""
    if not runs:
        return []
    # No further than the rows already read, so that a turn's state and its steps agree.
    events = Event.objects.filter(Q(*(Q(run=run, seq__lte=run.seq) for run in runs), _connector=Q.OR))
    by_run = traces(events)
    private = records.originals(Q(run__in=runs) & (Q(seq=1) | Q(seq=F("run__seq"), run__status=Status.SUCCEEDED)))
    waiting = cards(list(APPROVALS.filter(run__in=runs, status=Approval.Status.PENDING).order_by("id")), actor)
    cited = citations_of([run for run in runs if manifest_of(run.tenant_id, run.version_id).knowledge], actor)
    turns = []
    for run in runs:
        rows = by_run[run.pk].rows
        # Once the originals are deleted, their masked text is what is left.
        started = private.get((run.pk, 1), {"input": {"message": rows[0].text}})
        given = manifest_of(run.tenant_id, run.version_id).readable(started["input"])
        ended = private.get((run.pk, run.seq), {"output": {"message": rows[-1].text}})
        output = ended["output"] if run.status == Status.SUCCEEDED else None
        steps = [row for row in rows if row.kind in ("tool", "refusal") or (row.calls_tools and row.text)]
        last = next((row for row in reversed(rows) if row.kind == "model" and row.end), None)
        settled, setback = last.call if last else 0, last.text if last and last.tone == "red" else ""
        own = [card for card in waiting if card.approval.run_id == run.pk]
        turns.append(Turn(run, given, steps, settled, setback, own, output, cited[run.pk]))
    return turns


class Chat(FormPage):
    template_name = "runs/chat.html"
    queryset = Agent.objects.all()
    form_class = InputForm

    @cached_property
    def conversation(self) -> Conversation | None:
        pk = id_in(self.request, "conversation")
        return self.find(Conversation.objects.filter(agent=self.object, end_user_digest=""), pk) if pk else None

    @cached_property
    def deployments(self) -> dict[str, Deployment]:
        """Those that the actor may run, from dev to prod."""
        deployed = {each.environment: each for each in self.object.deployments.all()}
        return {
            name: deployed[name]
            for name in Environment.values
            if name in deployed and self.actor.can(permission_to_run(name), self.object)
        }

    @cached_property
    def environment(self) -> str:
        if self.conversation:
            return self.conversation.environment
        return self.request.GET.get("environment") or next(iter(self.deployments), "")

    @cached_property
    def manifest(self) -> Manifest | None:
        deployment = self.deployments.get(self.environment)
        return manifest_of(deployment.tenant_id, deployment.version_id) if deployment else None

    def get_form_kwargs(self) -> dict[str, Any]:
        schema = self.manifest.input_document if self.manifest else MESSAGE_INPUT
        return super().get_form_kwargs() | {"schema": schema, "initial": {"once": uuid4()}}

    def _earlier(self) -> Any:
        real = Run.objects.filter(conversation=OuterRef("pk")).exclude(rehearsed())
        first = real.order_by("id").values("summary")[:1]
        own = Conversation.objects.visible_to(self.actor).filter(agent=self.object, end_user_digest="")
        return own.filter(Exists(real)).annotate(summary=Subquery(first)).order_by("-id")[:MOST_CONVERSATIONS]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        runs = (
            list(self.conversation.runs.filter(parent=None).exclude(rehearsed()).order_by("-id")[: MOST_TURNS + 1])
            if self.conversation
            else []
        )
        return super().get_context_data(
            agent=self.object,
            conversation=self.conversation,
            conversations=self._earlier(),
            environment=self.environment,
            environments=list(self.deployments),
            manifest=self.manifest,
            turns=_turns(runs[:MOST_TURNS][::-1], self.actor),
            takes_message=self.manifest and list(self.manifest.input_document.get("properties", ())) == ["message"],
            has_older=len(runs) > MOST_TURNS,
            **kwargs,
        )

    def save(self, form: InputForm) -> HttpResponse:
        if self.environment not in Environment.values:
            raise Conflict(_("This agent is not deployed anywhere that you may run it."))
        conversation_id = self.conversation.pk if self.conversation else None
        # With the input in the key, a form that was gone back to and changed starts a run of its own.
        key = hashlib.sha256(canonical([form.cleaned_data["once"], form.given])).hexdigest()
        run = actions.start_run(
            self.object,
            self.environment,
            form.given,
            conversation_id=conversation_id,
            idempotency_key=key,
            interrupt=True,
            actor=self.actor,
        )
        return redirect(f"{self.request.path}?conversation={run.conversation_id}")
