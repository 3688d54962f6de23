"""A model as a guardrail's judge. Its call is reserved, costed, limited and retried like any other."""

from typing import Any

from agents.nodes import LlmNode
from reins.core.documents import load_json
from reins.core.errors import Invalid
from runs.engine import model_calls, untrusted
from runs.engine.plan import Fault, Plan
from runs.engine.route import Route
from runs.engine.state import Step
from tools.guardrails.spec import Judge
from tools.llm.messages import Prompt, User

VERDICT = {
    "type": "object",
    "properties": {"violates": {"type": "boolean"}},
    "required": ["violates"],
    "additionalProperties": False,
}
_TASK = 'Decide whether the text breaks the policy. Answer only {"violates": true} or {"violates": false}.\n\nPolicy:\n'
NO_VERDICT = "no_verdict"


def _read(text: str) -> str:
    try:
        answer = load_json(text.strip().removeprefix("```json").strip("`"))
    except Invalid:
        return NO_VERDICT
    violates = answer.get("violates") if isinstance(answer, dict) else None
    return "" if violates is False else "violates" if violates is True else NO_VERDICT


def objection(plan: Plan, step: Step, check: Judge, value: Any) -> str | None:
    """Empty only after a clear acquittal: a judge that fails counts as one that objects. None means wait."""
    chat = step.chat
    if chat.reply:
        return _read(chat.reply.message.text)
    if chat.failure:
        return NO_VERDICT
    if chat.call not in plan.state.open_calls and plan.is_due(chat.retry_at):
        node = LlmNode(model=check.model, prompt=check.policy, cache_s=0)
        prompt = Prompt(_TASK + check.policy, [User(untrusted.quoted(value))], output_schema=VERDICT)
        try:
            model_calls.start(Route(plan, step, node), model_calls.Request(prompt, judges=True))
        except Fault:
            return NO_VERDICT
    return None
