"""Gives an llm node what is remembered about the person, and a tool to add to it."""

from functools import cache
from typing import cast

from agents.memory import Kind, MemoryPolicy
from agents.nodes import LlmNode
from reins.core.errors import Invalid
from runs.engine import events as e
from runs.engine import untrusted, work
from runs.engine.plan import Plan
from runs.engine.secrecy import concealed
from runs.engine.state import Step
from runs.engine.use import Use
from runs.memory import keeping, quoting
from runs.memory.models import LONGEST
from runs.nodes.aids import Aid, BuiltIn, aside
from runs.nodes.place import Place
from tools.llm.messages import Prompt

MOST_WRITES = 5  # in one run
REMEMBERED = "Remembered."
_MEANINGS = {
    "preference": "how they like things done",
    "background": "a lasting fact about them",
    "summary": "the key sentences of a matter that they may come back to",
}


@cache
def _tool(*kinds: Kind) -> BuiltIn:
    quotes = {"type": "string", "minLength": 1, "maxLength": LONGEST}
    properties = {
        "kind": {
            "type": "string",
            "enum": list(kinds),
            "description": "; ".join(f"{k}: {_MEANINGS[k]}" for k in kinds),
        },
        "quotes": {"type": "array", "items": quotes, "minItems": 1, "maxItems": 5},
    }
    description = (
        "Keeps something that the user just said for their later conversations. Use it only for what will still matter "
        "then. Quote their latest message word for word: nothing else can be kept."
    )
    return BuiltIn("remember", description, {"type": "object", "properties": properties, "required": list(properties)})


def _policy(plan: Plan) -> MemoryPolicy:
    return cast(MemoryPolicy, plan.manifest.spec.memory)


def _recalled(plan: Plan) -> e.MemoryRecalled:
    return cast(e.MemoryRecalled, e.memory_notes(plan.state)["recalled"])


def _recall(plan: Plan) -> e.MemoryRecalled:
    # A called agent's input was written by its caller, and a batch's comes from a file.
    typed = plan.run.parent_id is None
    if (rehearsal := plan.rehearsal) is None:
        memories = keeping.recall(plan, _policy(plan))
        may_write = typed and plan.run.lane != "batch" and memories is not None
        return e.MemoryRecalled(memories=memories or [], may_write=may_write)
    for event in rehearsal.recording.events.values() if rehearsal.recording else ():
        if isinstance(event, e.MemoryRecalled):
            # Whoever replays another's run chooses its prompt, and could have the model read the memories out.
            memories = event.hidden() if rehearsal.script.masked else event.memories
            return e.MemoryRecalled(memories=memories, may_write=event.may_write)
    return e.MemoryRecalled(memories=[], may_write=typed)


def _quoted(plan: Plan, quotes: list[str]) -> str:
    given = plan.manifest.readable(plan.state.started.input)
    text = quoting.sentences(
        quotes, [each for name in _policy(plan).fields if isinstance(each := given.get(name), str)]
    )
    if concealed(plan, Prompt(text, [])).system != text:
        raise Invalid.at("", "Not remembered: it holds the value of a secret field.")
    return text


def _write(plan: Plan, step: Step, use: Use) -> None:
    run, policy, kind = plan.run, _policy(plan), use.arguments["kind"]
    if len(e.memory_notes(plan.state).get("writing", set()) | {use.call}) > MOST_WRITES:
        raise Invalid.at("", f"Not remembered: one message adds at most {MOST_WRITES} memories.")
    intent = e.MemoryWriting(
        call=plan.next_number,
        attempt=step.work.attempts + 1,
        step=step.key,
        node=step.node,
        kind="memory",
        asked_in=use.call,
        text=_quoted(plan, use.arguments["quotes"]),
    )
    plan.start(
        intent,
        lambda _abort: e.MemoryWritten(
            call=intent.call, step=step.key, kind=kind, memory_id=keeping.keep(run, use.call, kind, intent.text, policy)
        ),
    )


class MemoryAid(Aid):
    def applies(self, place: Place, node: LlmNode) -> bool:
        return place.plan.manifest.spec.memory is not None

    def prepare(self, place: Place, node: LlmNode, message: str) -> bool:
        if "recalled" not in e.memory_notes(place.plan.state):
            place.plan.emit(_recall(place.plan))
        return True

    def context(self, place: Place, node: LlmNode) -> str:
        if memories := _recalled(place.plan).memories:
            about = "What I said in earlier conversations, oldest first. Where two differ, the later one holds."
            return f"{about}\n{untrusted.quoted(memories)}"
        return ""

    def tools(self, place: Place, node: LlmNode) -> list[BuiltIn]:
        return [_tool(*dict.fromkeys(_policy(place.plan).kinds))] if _recalled(place.plan).may_write else []

    def answer(self, place: Place, node: LlmNode, use: Use) -> str | None:
        plan = place.plan
        if plan.rehearsal:
            _quoted(plan, use.arguments["quotes"])
            return REMEMBERED
        step = aside(place, f"memory{use.call}")
        if step.work.failure:
            raise Invalid.at("", "Not remembered: it could not be stored just now.")
        if step.work.output is not None:
            return REMEMBERED if step.work.output["kept"] else "Not remembered: the user's memory is full."
        if work.is_idle(plan, step):
            _write(plan, step, use)
        return None
