"""What a node's result goes through before another node, a model or a person gets it."""

from typing import Any

from agents import nodes as n
from agents.flow_fields import texts
from runs.engine import citations, guard, untrusted, veil
from runs.engine.events.guard import guard_notes
from runs.engine.events.knowledge import AnswerCited, Citation, CitationsRemoved, knowledge_notes
from runs.engine.plan import Fault
from runs.engine.state import Step
from runs.engine.values import parsed
from runs.nodes.place import Place, Result

OUTSIDE = (n.ToolNode, n.RetrieveNode, n.AgentNode)


def _beside(place: Place, name: str) -> Step:
    return place.plan.state.peek(f"{place.key}/~{name}", place.name)


def _without_invented(place: Place, step: Step, output: dict[str, Any]) -> dict[str, Any]:
    notes = knowledge_notes(place.plan.state)
    invented = [label for label in citations.labels_in(output) if label not in notes.passages]
    if invented and step.key not in notes.removed:
        place.plan.emit(CitationsRemoved(step=step.key, node=step.node, invented=invented[:100]))
    cleaned: dict[str, Any] = citations.keeping(output, notes.passages)
    return cleaned


def answer(place: Place, name: str, output: dict[str, Any], *, by_model: bool = True) -> Result | None:
    """None means wait. `name` tells this answer from the node's others."""
    plan, manifest = place.plan, place.plan.manifest
    if not manifest.marks_sensitive:
        return Result(output)
    step, is_message = _beside(place, name), list(output) == ["message"]
    if manifest.knowledge:
        output = _without_invented(place, step, output)
    free = is_message and manifest.output is None and place.name not in manifest.node_outputs
    screened = guard.screen(plan, step, "output", output, may_answer=free)
    if screened and screened.how == "blocked":
        veil.hide(plan, veil.prose_in(output))
        raise Fault("policy", "invalid", screened.value)
    if screened and screened.how == "released" and by_model and veil.rests_on_documents(plan):
        veil.hide(plan, texts(screened.value) if is_message else veil.prose_in(screened.value))
    return screened and Result(screened.value)


def tool_results(place: Place) -> bool:
    """Of an llm node, whose uses then hold what the model may be told. False means wait."""
    if "tool_result" not in place.plan.manifest.rules:
        return True
    step, screened = place.step, []
    for index, use in enumerate(step.uses):
        if use.starts and use.outcome:
            beside = _beside(place, f"result.{len(step.chat.messages)}.{index}")
            screened.append(guard.screen(place.plan, beside, "tool_result", parsed(use.outcome.text), call=use.call))
    return None not in screened


def outside_result(place: Place, result: Result) -> Result | None:
    """Of a tool node or a called agent."""
    plan, node = place.plan, place.node
    if not plan.manifest.marks_sensitive or result.output is None:
        return result
    output = result.output
    if place.name in plan.manifest.knowing_agents:
        output = citations.keeping(output)  # its labels mean nothing in this run
    screened = guard.screen(plan, _beside(place, f"result.{place.step.chat.reopenings}"), "tool_result", output)
    if screened is None:
        return None
    if screened.how == "blocked":
        # A write that happened never looks failed because of its answer.
        if isinstance(node, n.ToolNode) and plan.manifest.tools[node.tool].spec.writes:
            return result._replace(output={"withheld": True})
        raise Fault("policy", "invalid", "A guardrail withheld its result.")
    if place.name in plan.manifest.knowing_agents:
        veil.hide(plan, texts(screened.value) if list(output) == ["message"] else veil.prose_in(screened.value))
    return result._replace(output=screened.value)


def final(place: Place, output: dict[str, Any]) -> dict[str, Any] | None:
    """The run's output. What an llm node has answered was checked there."""
    manifest, state = place.plan.manifest, place.plan.state
    if not (manifest.marks_sensitive and output):
        return output
    answers = (step.completed for step in state.completed if isinstance(manifest.nodes.get(step.node), n.LlmNode))
    if isinstance(place.node, n.LlmNode) or any(each and each.output == output for each in answers):
        return output
    result = answer(place, f"output.{place.step.chat.reopenings}", output, by_model=False)
    return result and result.output


def cite(place: Place, output: dict[str, Any]) -> None:
    if not place.plan.manifest.knowledge:
        return
    notes = knowledge_notes(place.plan.state)
    if notes.searches and not notes.cited:
        passages = [notes.passages[label] for label in citations.labels_in(output) if label in notes.passages]
        cited = [Citation(**{name: getattr(each, name) for name in Citation.__struct_fields__}) for each in passages]
        unknown = citations.says_unknown(output)
        place.plan.emit(AnswerCited(had_evidence=bool(notes.passages), says_unknown=unknown, citations=cited))


def marked_context(place: Place) -> dict[str, Any]:
    """An llm node's context, with the prose that came from outside between marks."""
    manifest, state = place.plan.manifest, place.plan.state
    if not state.completed:
        return place.context
    notes = guard_notes(state)
    for step in state.completed[notes.outside_steps :]:
        if step.completed and isinstance(manifest.nodes.get(step.node), OUTSIDE):
            notes.outside.update(filter(untrusted.is_prose, texts(step.completed.output)))
    notes.outside_steps = len(state.completed)
    read = manifest.reads[place.name].intersection(place.context) - {"input"} if notes.outside else ()
    return place.context | {name: untrusted.marking(place.context[name], notes.outside) for name in read}
