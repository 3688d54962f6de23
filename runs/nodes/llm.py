"""The llm node: ask the model, run the tools that it asks for, and go on until it answers."""

from typing import Any

from agents.nodes import LlmNode
from reins.core.documents import load_json
from reins.core.errors import Invalid
from reins.core.masking import summary
from reins.core.schemas import Schema
from reins.core.templating import render
from runs.engine import asking, model_calls, tool_calls, veil
from runs.engine import events as e
from runs.engine.chat import calls_of
from runs.engine.events.aid import BuiltInAnswered, BuiltInRequested
from runs.engine.plan import Fault
from runs.engine.route import Route
from runs.engine.use import Use
from runs.engine.values import as_text
from runs.memory.aid import MemoryAid
from runs.nodes import release
from runs.nodes.aids import Aid, BuiltIn
from runs.nodes.knowledge import KnowledgeAid, still_open
from runs.nodes.place import Place, Result
from tools.llm.messages import Prompt, ToolCall, User
from tools.registry.gateway import PinnedTool

MOST_CALLS_PER_TURN = 32
REGENERATIONS = 1  # before a fallback is tried. The last model may use all the turns.
AIDS: tuple[Aid, ...] = (
    MemoryAid(),
    KnowledgeAid(),
)


def advance(place: Place, node: LlmNode) -> Result | None:
    plan, step = place.plan, place.step
    chat = step.chat
    if chat.call in plan.state.open_calls:
        return None
    if chat.failure:
        _route(place, node).after_failure(chat.failure)
    if not chat.messages:
        context = release.marked_context(place)
        message = as_text(context["input"]) if node.message is None else render(node.message, context)
        waiting = [aid for aid in _aids(place, node) if not aid.prepare(place, node, message)]
        return None if waiting else _ask(place, node, message)
    if chat.reply is None:
        return _ask(place, node) if plan.is_due(chat.retry_at) else None
    if chat.reply.message.calls:
        _require_progress(place, node, chat.reply)
        _require_turn(place, node, "The model was still calling tools.")
        _use_tools(place, node, chat.reply)
        return _ask(place, node) if release.tool_results(place) and all(use.outcome for use in step.uses) else None
    try:
        output = _output(chat.reply, plan.manifest.node_outputs.get(place.name))
    except Invalid as error:
        _require_turn(place, node, "Its answer still did not fit the output schema.")
        if chat.corrections >= REGENERATIONS:
            _route(place, node).fall_back("schema", "Its answer missed the output schema again.")
        return _ask(place, node, f"That does not fit the schema ({error}). Answer with the JSON only.")
    return release.answer(place, f"answer.{len(chat.messages)}", output)


def _aids(place: Place, node: LlmNode) -> list[Aid]:
    return [aid for aid in AIDS if aid.applies(place, node)]


def _built_in(place: Place, node: LlmNode) -> dict[str, tuple[Aid, BuiltIn]]:
    offered = {tool.name: (aid, tool) for aid in _aids(place, node) for tool in aid.tools(place, node)}
    for reference in node.tools if offered else ():
        offered.pop(place.plan.manifest.tools[reference].name, None)
    return offered


def _route(place: Place, node: LlmNode) -> Route:
    return Route(place.plan, place.step, node)


def _require_progress(place: Place, node: LlmNode, reply: e.ModelCalled) -> None:
    most = node.max_repeats or place.plan.manifest.spec.max_repeats
    if calls_of(reply.message) == place.step.chat.exhausted_calls(most):
        error = f"A loop was stopped: the model asked again for a call that gave the same result {most} times in a row."
        raise Fault("agent", "invalid", f"{error} Mend the prompt, or raise `max_repeats` if it is meant to poll.")


def _require_turn(place: Place, node: LlmNode, why: str) -> None:
    limit = node.max_turns or place.plan.manifest.spec.max_turns
    if place.step.chat.turns >= limit:
        error = f"The limit of {limit} turns was reached. {why} Raise `max_turns` or mend the prompt."
        raise Fault("agent", "invalid", error)


def _ask(place: Place, node: LlmNode, said: str | None = None) -> Result | None:
    """There is a result only if a budget's policy answers in the model's place."""
    answer = model_calls.start(_route(place, node), _request_for(place, node, said))
    if answer is None:
        return None
    try:
        output = _parsed(answer, place.plan.manifest.node_outputs.get(place.name))
    except Invalid:
        raise Fault("budget", "invalid", "The reply given in the model's place misses the output schema.") from None
    return release.answer(place, f"stand_in.{asking.keyed_hash(place.plan, answer)[:8]}", output, by_model=False)


def _request_for(place: Place, node: LlmNode, said: str | None) -> model_calls.Request:
    plan, step, manifest = place.plan, place.step, place.plan.manifest
    history, tokens, earlier = plan.history, manifest.spec.history_tokens, None
    if manifest.spec.summarize_history and history.exchanges:
        earlier = history.summary(plan.state)
        first = not (step.chat.messages or step.chat.summary_tried)
        if first and (due := history.to_summarize(step.node, tokens, earlier)):
            return model_calls.Request(due[1], summarizes=due[0])
    window = history.window(step.node, tokens, earlier)
    aids = _aids(place, node)
    context = [User(text) for aid in aids if (text := aid.context(place, node))]
    messages = [*window.messages, *context, *step.chat.messages, *step.results()]
    if manifest.knowledge:
        messages = still_open(place, messages)
    if said is not None:
        messages.append(User(said))
    offers = [manifest.tools[reference].offer for reference in node.tools]
    offers += [tool.offer for _aid, tool in _built_in(place, node).values()]
    system = [render(node.prompt, release.marked_context(place)), *(aid.instructions(place, node) for aid in aids)]
    prompt = Prompt("\n\n".join(filter(None, system)), messages, offers, node.output)
    return model_calls.Request(prompt, said, {"history": window.left_out_tokens, "summary": window.summarized_tokens})


def _use_tools(place: Place, node: LlmNode, reply: e.ModelCalled) -> None:
    plan, step, calls, built_in = place.plan, place.step, reply.message.calls, _built_in(place, node)
    tools: dict[str, PinnedTool | BuiltIn] = {name: tool for name, (_aid, tool) in built_in.items()}
    tools |= {tool.name: tool for tool in map(plan.manifest.tools.__getitem__, node.tools)}
    veil.hide_calls(plan, reply)
    for call in calls[len(step.uses) :]:
        _request(place, tools, call, cut_off=reply.finish == "length" and call is calls[-1])
    for use in step.uses:
        if use.outcome and use.outcome.kind == "configuration":
            raise Fault("tool", "configuration", use.outcome.text)
    for use in step.uses:
        if use.tool not in built_in:
            tool_calls.advance(plan, use)
        elif use.outcome is None:
            _answer(place, node, built_in[use.tool][0], use)


def _answer(place: Place, node: LlmNode, aid: Aid, use: Use) -> None:
    try:
        if (result := aid.answer(place, node, use)) is not None:
            place.plan.emit(BuiltInAnswered(call=use.call, result=result))
    except Invalid as error:
        place.plan.emit(BuiltInAnswered(call=use.call, result=str(error), refused=True))


def _arguments(call: ToolCall) -> dict[str, Any]:
    arguments = load_json(call.arguments)
    if not isinstance(arguments, dict):
        raise Invalid.at("", "The arguments must be a JSON object.")
    return arguments


def _request_built_in(place: Place, tool: BuiltIn, arguments: dict[str, Any]) -> None:
    if problems := tool.schema.problems(arguments):
        raise Invalid(*problems)
    number = place.plan.next_number
    place.plan.emit(BuiltInRequested(call=number, step=place.key, node=place.name, name=tool.name, arguments=arguments))


def _request(place: Place, tools: dict[str, PinnedTool | BuiltIn], call: ToolCall, *, cut_off: bool) -> None:
    plan, step, tool = place.plan, place.step, tools.get(call.name)
    fields = []
    if tool is None:
        reason = f"There is no such tool. You have: {', '.join(tools) or 'none'}."
    elif cut_off:
        reason = "Not called: the arguments were cut off by the output limit. Write shorter ones."
    elif len(step.uses) >= MOST_CALLS_PER_TURN:
        reason = f"Not called: at most {MOST_CALLS_PER_TURN} calls run in one turn."
    else:
        try:
            if isinstance(tool, BuiltIn):
                return _request_built_in(place, tool, _arguments(call))
            return tool_calls.request(plan, step, tool, _arguments(call))
        except Invalid as error:
            reason = f"Not called, because the arguments are invalid: {error}"
            fields = [problem.field for problem in error.problems]
    shown = tool.reference if isinstance(tool, PinnedTool) else summary(call.name, 64)
    return plan.emit(
        e.ToolInvalid(call=plan.next_number, step=step.key, node=step.node, tool=shown, reason=reason, fields=fields)
    )


def _output(reply: e.ModelCalled, schema: Schema | None) -> dict[str, Any]:
    text = reply.message.text
    if reply.finish == "content_filter":
        raise Fault("model", "invalid", "The provider's content filter withheld the answer.")
    if reply.finish == "length" and not text.strip():
        raise Fault(
            "model", "invalid", "The model reached its output limit before it answered. Raise `max_output_tokens`."
        )
    return _parsed(text, schema)


def _parsed(text: str, schema: Schema | None) -> dict[str, Any]:
    if schema is None:
        return {"message": text}
    output: dict[str, Any] = load_json(text.strip().removeprefix("```json").strip("`"))
    if problems := schema.problems(output):
        raise Invalid(*problems)
    return output
