"""Reads what a case's runs did: the originals for the scorers, and the masked record for people."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from evals.evaluations.scorers import Observed, Unscorable
from evals.evaluations.trajectory import Call
from reins.core.masking import summary
from runs.engine import citations, records
from runs.engine import events as e
from runs.engine.events.guard import TextVeiled
from runs.engine.events.rehearsal import CallStaged, WouldWait
from runs.engine.recording import name_of
from runs.engine.redaction import Redactor
from runs.engine.values import as_text
from runs.models import Event, Run, Status

MOST_CALLS_SHOWN = 50


@dataclass
class Shown:
    answer: str
    calls: list[dict[str, Any]]


def _calls(events: list[e.Event], loaded: dict[Any, list[e.Event]]) -> list[Call]:
    """A called agent's calls stand where it was called."""
    calls = []
    for event in events:
        if isinstance(event, e.ToolRequested):
            calls.append(Call(name_of(event.tool), event.arguments))
        elif isinstance(event, e.ToolInvalid):
            calls.append(Call(name_of(event.tool), valid=False))
        elif isinstance(event, e.AgentRequested):
            calls += _calls(loaded.get(event.run_id, []), loaded)
    return calls


def _require_fair(run: Run, events: list[e.Event] | None) -> None:
    """A case that allows a run to fail must not pass because something else broke."""
    if events is None:
        raise Unscorable(_("The run's originals were purged before it was scored."))
    if run.status == Status.CANCELLED:
        raise Unscorable(_("Its run was cancelled."))
    staged = {each.call for each in events if isinstance(each, CallStaged)}
    last = next((each for each in reversed(events) if isinstance(each, e.ModelSettled)), None)
    outage = isinstance(last, e.ModelFailed) and last.call not in staged and last.kind == "transient"
    shared_budget = any(each.type == "budget.refused" for each in events)
    if run.status != Status.SUCCEEDED and (outage or shared_budget or run.error_class == "platform"):
        raise Unscorable(run.error)


def _needs_person(event: e.Event) -> bool:
    return isinstance(event, e.ApprovalRequested | WouldWait) or getattr(event, "action", "") == "hand_over"


def _masked_text(run: Run, events: list[e.Event]) -> str:
    redactor = Redactor(manifest_of(run.tenant_id, run.version_id))
    for event in events:
        if not isinstance(event, TextVeiled):
            redactor.learn(event)
    return next((as_text(each.shown(redactor)["output"]) for each in events if isinstance(each, e.RunSucceeded)), "")


def observe(run: Run) -> Observed:
    family = list(Run.objects.filter(conversation=run.conversation_id).order_by("created_at"))
    loaded = records.load(each.pk for each in family)
    for each in family:
        _require_fair(each, loaded.get(each.pk))
    events, started = loaded[run.pk], loaded[run.pk][0]
    earlier = [each for each in family if each.parent_id is None and each.pk != run.pk]
    turn = [event for each in family if run.pk in (each.pk, each.root_id) for event in loaded[each.pk]]
    priced = all(
        model.price for each in family for model in manifest_of(run.tenant_id, each.version_id).models.values()
    )
    cited = citations.cited(turn)
    return Observed(
        status=run.status,
        would_wait=any(isinstance(each, WouldWait) for each in turn),
        input=manifest_of(run.tenant_id, run.version_id).readable(getattr(started, "input", {})),
        output=next((each.output for each in events if isinstance(each, e.RunSucceeded)), None),
        masked_text=_masked_text(run, events),
        calls=_calls(events, loaded),
        earlier_calls=[call for each in earlier for call in _calls(loaded[each.pk], loaded)],
        citations=[each.document for each in cited.citations],
        invented_citations=len(cited.invented),
        no_answer=citations.no_answer(events).says_unknown,
        needed_person=any(map(_needs_person, turn)),
        cost_usd=float(run.cost_usd) if priced else None,
        # The wait in the batch queue says nothing about the version.
        latency_s=(run.finished_at - (run.claimed_at or run.created_at)).total_seconds() if run.finished_at else 0,
    )


def shown(run: Run) -> Shown:
    family = [run.pk, *Run.objects.filter(root=run).values_list("pk", flat=True)]
    asked = Event.objects.filter(run__in=family, type__in=("tool.requested", "tool.invalid")).order_by("at", "seq")
    calls = [
        {"name": summary(name_of(data["tool"]), 64), "arguments": summary(as_text([data["arguments"]])[1:-1], 500)}
        if "arguments" in data
        else {"name": summary(name_of(data["tool"]), 64), "arguments": "", "invalid": True}
        for data in asked.values_list("data", flat=True)[:MOST_CALLS_SHOWN]
    ]
    ending = run.events.filter(seq=run.seq, type="run.succeeded").first()
    return Shown(as_text(ending.data["output"]) if ending else "", calls)
