"""The llm node: ask the model, run the tools that it asks for, and go on until it answers."""

from typing import Any

from agents.spec import LlmNode
from reins.core.documents import load_json
from reins.core.errors import Invalid
from reins.core.masking import summary
from reins.core.schemas import Schema
from reins.core.templating import render
from runs.engine import events as e
from runs.engine import model_calls, tool_calls
from runs.engine.plan import Plan, failure
from runs.engine.state import Step, as_text
from tools.llm.messages import Prompt, ToolCall, User
from tools.registry.gateway import HttpTool

MOST_CALLS_PER_TURN = 32


def advance(plan: Plan, name: str, node: LlmNode, context: dict[str, Any]) -> dict[str, Any] | None:
    """The node's output, or None while it has calls to wait for."""
    step = plan.state.steps.get(name)
    if step is None:
        said = as_text(context["input"]) if node.message is None else render(node.message, context)
        _ask(plan, Step(name), node, context, said)
    elif step.reply is None:
        if not plan.state.open_calls and plan.is_due(step.retry_at):
            _ask(plan, step, node, context)
    elif step.reply.message.calls:
        _require_turn(plan, step, node, "The model was still calling tools.")
        _use_tools(plan, step, step.reply, node)
        if all(use.outcome for use in step.uses):
            _ask(plan, step, node, context)
    else:
        try:
            return _output(step.reply, plan.manifest.node_outputs.get(name))
        except Invalid as error:
            _require_turn(plan, step, node, "Its answer still did not fit the output schema.")
            _ask(plan, step, node, context, f"That does not fit the schema ({error}). Answer with the JSON only.")
    return None


def _require_turn(plan: Plan, step: Step, node: LlmNode, why: str) -> None:
    limit = node.max_turns or plan.manifest.spec.max_turns
    if step.turns >= limit:
        raise failure("agent", f"The limit of {limit} turns was reached. {why} Raise `max_turns` or mend the prompt.")


def _ask(plan: Plan, step: Step, node: LlmNode, context: dict[str, Any], said: str | None = None) -> None:
    manifest = plan.manifest
    messages = [*plan.history.window(step.node, manifest.spec.history_tokens), *step.messages, *step.results()]
    if said is not None:
        messages.append(User(said))
    offers = [manifest.tools[reference].offer for reference in node.tools]
    prompt = Prompt(render(node.prompt, context), messages, offers, node.output)
    model = manifest.models[node.model or manifest.spec.model]
    model_calls.start(plan, step.node, model, prompt, said=said, attempt=step.attempts + 1)


def _use_tools(plan: Plan, step: Step, reply: e.ModelCalled, node: LlmNode) -> None:
    calls = reply.message.calls
    tools = {tool.name: tool for tool in map(plan.manifest.tools.__getitem__, node.tools)}
    for call in calls[len(step.uses) :]:
        _request(plan, tools, call, cut_off=reply.finish == "length" and call is calls[-1])
    for use in step.uses:
        tool_calls.advance(plan, use)


def _request(plan: Plan, tools: dict[str, HttpTool], call: ToolCall, *, cut_off: bool) -> None:
    tool = tools.get(call.name)
    fields = []
    if tool is None:
        reason = f"There is no such tool. You have: {', '.join(tools) or 'none'}."
    elif cut_off:
        reason = "Not called: the arguments were cut off by the output limit. Write shorter ones."
    elif len(plan.state.step.uses) >= MOST_CALLS_PER_TURN:
        reason = f"Not called: at most {MOST_CALLS_PER_TURN} calls run in one turn."
    else:
        try:
            return tool_calls.request(plan, tool, tool.checked(call.arguments))
        except Invalid as error:
            reason, fields = (
                f"Not called, because the arguments are invalid: {error}",
                [p.field for p in error.problems],
            )
    shown = tool.reference if tool else summary(call.name, 64)
    return plan.emit(e.ToolRefused(call=plan.next_number, tool=shown, reason=reason, fields=fields))


def _output(reply: e.ModelCalled, schema: Schema | None) -> dict[str, Any]:
    text = reply.message.text
    if reply.finish == "content_filter":
        raise failure("model", "The provider's content filter withheld the answer.")
    if reply.finish == "length" and not text.strip():
        raise failure("model", "The model reached its output limit before it answered. Raise `max_output_tokens`.")
    if schema is None:
        return {"message": text}
    output: dict[str, Any] = load_json(text.strip().removeprefix("```json").strip("`"))
    if problems := schema.problems(output):
        raise Invalid(*problems)
    return output
