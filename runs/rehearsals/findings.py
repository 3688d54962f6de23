"""What a rehearsal showed, read from the masked records alone."""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.manifest import manifest_of
from reins.core.documents import dump_yaml
from runs.engine.divergence import brief_of
from runs.models import Event, Run, Status
from runs.rehearsals.models import Purpose, Rehearsal
from tenants.actors import Actor
from tenants.roles import Permission

FAULTS = ("timeout", "failure", "garbage")
DIFFERENCES = {
    "prompt": gettext_lazy("The model was asked something different at %(node)s."),
    "call": gettext_lazy("A different call was made at %(node)s."),
    "arguments": gettext_lazy("The call at %(node)s had different arguments."),
    "route": gettext_lazy("The run took a different route at %(node)s."),
    "output": gettext_lazy("The output of %(node)s was different."),
}
SOURCES = {
    "recorded": gettext_lazy("Recorded"),
    "given": gettext_lazy("Given"),
    "simulated": gettext_lazy("Simulated"),
    "refused": gettext_lazy("Not called"),
    "timeout": gettext_lazy("Injected timeout"),
    "failure": gettext_lazy("Injected failure"),
    "garbage": gettext_lazy("Injected garbage"),
}


@dataclass
class Line:
    """A call with its result, a node's way out, or the ending."""

    seq: int
    place: tuple[str, str]
    node: str
    title: str
    sent: Any = None
    got: Any = None
    notes: list[str] = field(default_factory=list)
    how: str = ""
    fetched_at: datetime | None = None
    diverged: bool = False

    @property
    def source(self) -> str:
        return str(SOURCES.get(self.how, ""))


@dataclass
class Verdict:
    outcome: str
    tone: str
    headline: str
    detail: str = ""
    difference: str = ""
    run_id: Any = None  # where it diverged, which may be a called agent
    step: str = ""
    node: str = ""


def _begin(seq: int, kind: str, data: dict[str, Any]) -> Line | None:
    place, node = (data.get("step", ""), kind), data.get("node", "")
    match kind:
        case "model.requested":
            return Line(seq, place, node, data["model"])
        case "tool.requested" | "question.asked":
            return Line(seq, place, node, data.get("tool") or _("Question"), data.get("arguments"))
        case "agent.requested":
            return Line(seq, place, node, data["agent"])
        case "work.started" if data["kind"] != "agent":
            return Line(seq, place, node, _("Code") if data["kind"] == "code" else _("Search"))
        case "node.completed":
            title = _("Goes to %(next)s") % data if data.get("next") else _("Done")
            return Line(seq, place, node, title, got=data.get("output"))
        case "node.failed":
            return Line(seq, place, node, _("The node failed"), got=data["error"])
        case "run.succeeded":
            return Line(seq, ("", "end"), "", _("Succeeded"), got=data["output"])
        case "run.failed" | "run.budget_exhausted" | "run.cancelled":
            return Line(seq, ("", "end"), "", _("Stopped"), got=data.get("error"))
    return None


def lines_of(run: Run) -> list[Line]:
    lines: dict[int, Line] = {}
    for seq, kind, data in run.events.order_by("seq").values_list("seq", "type", "data"):
        if line := _begin(seq, kind, data):
            lines[seq] = line
        elif line := lines.get(data.get("call")):
            if kind == "rehearsal.staged":
                line.how = line.how if line.how in FAULTS else data["how"]
                line.fetched_at = (moment := data.get("fetched_at")) and datetime.fromisoformat(moment)
            elif kind in ("approval.granted", "approval.rejected"):
                line.notes.append(_("Approved") if kind == "approval.granted" else _("Rejected"))
            elif told := data.get("summary") or data.get("error") or data.get("reason") or data.get("tools"):
                line.got = _("Calls %(tools)s") % {"tools": ", ".join(told)} if isinstance(told, list) else told
    return list(lines.values())


def _keyed(lines: list[Line]) -> dict[tuple[str, str], list[Line]]:
    keyed: dict[tuple[str, str], list[Line]] = {}
    for line in lines:
        keyed.setdefault(line.place, []).append(line)
    return keyed


def side_by_side(source: Run, run: Run) -> list[tuple[Line | None, Line | None]]:
    """In the replay's order. What only the source did follows the line that came before it there."""
    theirs, ours = lines_of(source), lines_of(run)
    marker = run.events.filter(type="rehearsal.diverged").first()
    waiting = _keyed(theirs)
    pairs = [pair for place, each in _keyed(ours).items() for pair in zip_longest(waiting.pop(place, ()), each)]
    pairs += [(line, None) for each in waiting.values() for line in each]
    partners = {left.seq: right.seq for left, right in pairs if left and right}
    after, latest = {}, 0
    for line in theirs:
        after[line.seq] = latest = partners.get(line.seq, latest)
    for line in ours:
        line.diverged = marker is not None and marker.data["seq"] == line.seq
    return sorted(pairs, key=lambda pair: (pair[1].seq, 0) if pair[1] else (after[pair[0].seq], pair[0].seq))


def _remarks(run: Run, kind: str) -> list[Event]:
    family = list(Run.objects.filter(Q(pk=run.pk) | Q(root=run)).values_list("pk", flat=True))
    return list(Event.objects.filter(run__in=family, type=f"rehearsal.{kind}").order_by("at", "seq"))


def _of_replay(run: Run) -> Verdict | None:
    for marker in _remarks(run, "diverged"):
        found = {name: marker.data[name] for name in ("difference", "step", "node")}
        detail = str(DIFFERENCES[found["difference"]]) % {
            "node": f"`{found['node']}`" if found["node"] else _("the end")
        }
        return Verdict("diverged", "yellow", _("It diverged."), detail, run_id=marker.run_id, **found)
    return Verdict("same", "green", _("The same as the original."), _("Every call, route and output matched."))


def _of_drill(run: Run, fault: dict[str, Any]) -> Verdict:
    events = list(run.events.order_by("seq").values_list("type", "data"))
    struck = [data for kind, data in events if kind == "rehearsal.staged" and data["how"] in FAULTS]
    node = {"node": f"`{fault['node']}`"}
    if not struck:
        detail = _("The run made no such call at %(node)s. Try an input that leads there.") % node
        return Verdict("not_reached", "yellow", _("Nothing was tested."), detail)
    if _remarks(run, "would_wait"):
        return Verdict("held", "yellow", _("No fallback took over."), run.error)
    if run.status != Status.SUCCEEDED:
        return Verdict("failed", "red", _("The run did not survive the fault."), run.error)
    steps = {each["step"] for each in struck}
    here = [(kind, data) for kind, data in events if data.get("step") in steps]
    if any(kind == "node.failed" for kind, _data in here):
        went = next((data.get("next") for kind, data in here if kind == "node.completed"), None)
        detail = (
            _("%(node)s failed, and the run went on to `%(next)s`.")
            if went
            else _("%(node)s failed, and the run went on.")
        )
        return Verdict("fell_back", "green", _("The fallback worked."), detail % (node | {"next": went}))
    if moved := next((data for kind, data in here if kind == "route.fell_back"), None):
        return Verdict("fell_back", "green", _("The fallback worked."), _("`%(to)s` answered instead.") % moved)
    last = struck[-1]["call"]
    later = [kind for kind, data in here if data.get("call", 0) > last]
    if fault["kind"] == "garbage" and (fault.get("tool") or "model.requested" not in later):
        detail = _("%(node)s passed it on. An `output` schema would let a node catch it.") % node
        return Verdict("unnoticed", "red", _("The garbage went unnoticed."), detail)
    if fault.get("tool") and not any(kind == "tool.completed" and data["call"] == last for kind, data in events):
        detail = _("It was told that `%(tool)s` failed, and answered anyway. Check what it said.") % fault
        return Verdict("model_told", "yellow", _("The model was left to cope."), detail)
    return Verdict("retried", "green", _("A retry got past it."), _("No fallback was needed."))


def verdict(rehearsal: Rehearsal) -> Verdict | None:
    """None while it runs, and for the purposes that have scorers of their own."""
    run = rehearsal.run
    if run.finished_at is None:
        return None
    if run.status == Status.CANCELLED:
        return Verdict("cancelled", "", _("It was cancelled."))
    if rehearsal.purpose == Purpose.DRILL and (faults := rehearsal.settings.get("faults")):
        return _of_drill(run, faults[0])
    return _of_replay(run) if rehearsal.purpose == Purpose.REPLAY else None


def prompts(source: Run, run: Run, node: str, actor: Actor) -> list[str] | None:
    """Both versions' instructions to the node's model, before they are filled in."""
    if not actor.can(Permission.READ_PROMPT, run.agent):
        return None
    briefs = [brief_of(manifest_of(each.tenant_id, each.version_id), node) for each in (source, run)]
    if briefs[0] == briefs[1]:
        messages = [
            getattr(manifest_of(each.tenant_id, each.version_id).nodes.get(node), "message", None)
            for each in (source, run)
        ]
        return [each or "" for each in messages] if messages[0] != messages[1] else None
    return [dump_yaml([each]) if each else "" for each in briefs]


def source_of(rehearsal: Rehearsal, actor: Actor) -> Run | None:
    return Run.objects.visible_to(actor).filter(pk=rehearsal.source_id).first() if rehearsal.source_id else None


def steps(rehearsal: Rehearsal, actor: Actor) -> list[tuple[Line | None, Line | None]]:
    source = source_of(rehearsal, actor)
    return side_by_side(source, rehearsal.run) if source else [(None, line) for line in lines_of(rehearsal.run)]
