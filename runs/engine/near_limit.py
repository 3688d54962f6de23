"""What a budget's policy makes of a model call. A model is asked only once its tool calls are decided and answered,
so no policy can skip an approval."""

import time
from dataclasses import dataclass, replace
from decimal import Decimal

import msgspec

from agents.manifest import PinnedModel
from runs.engine import asking, tool_calls
from runs.engine import events as e
from runs.engine.plan import Fault, Plan
from runs.engine.secrecy import concealed
from runs.engine.state import Step
from runs.engine.terms import once, shared
from runs.engine.values import as_text
from tenants.budgets.spec import Policy
from tools.llm import pricing
from tools.llm.messages import Message, Prompt, ToolResult, User

RUN = "budget.run_usd"
BYTES_PER_TOKEN = 4
REPLY_FORM = {
    "type": "object",
    "properties": {"reply": {"type": "string", "minLength": 1, "title": "Your reply"}},
    "required": ["reply"],
}
_USUAL = Policy()


@dataclass(frozen=True)
class Ask:
    model: PinnedModel
    prompt: Prompt


def _near(plan: Plan, usd: Decimal = Decimal(0), tokens: int = 0) -> list[tuple[str, Policy]]:
    """The budgets that are past their threshold, or have no room for this much more."""
    state, own = plan.state, plan.manifest.spec.budget
    policy = own.near or _USUAL
    uses = [(state.cost_usd + state.reserved_usd, usd, plan.budget_usd)]
    if most := state.budget_tokens or own.run_tokens:
        uses.append((Decimal(state.tokens), Decimal(tokens), Decimal(most)))
    found = []
    if any(used * 100 >= limit * policy.percent or used + more > limit for used, more, limit in uses):
        found.append((RUN, policy))
    for budget, now in shared(plan):
        passed = budget.share(now.spent_usd, now.spent_tokens) * 100 >= budget.policy.percent
        if passed or budget.share(now.spent_usd + usd, now.spent_tokens + tokens) > 1:
            found.append((budget.name, budget.policy))
    return found


def is_near_limit(plan: Plan) -> bool:
    return bool(_near(plan))


def shortened(messages: list[Message], tokens: int) -> list[Message]:
    """The newest messages that fit. The latest question and turn always stay, and a call stays with its results."""
    groups: list[list[Message]] = []
    for message in messages:
        if isinstance(message, ToolResult) and groups:
            groups[-1].append(message)
        else:
            groups.append([message])
    questions = [index for index, group in enumerate(groups) if isinstance(group[0], User)]
    if not questions:
        return messages
    sizes = [len(msgspec.json.encode(group)) for group in groups]
    kept = {questions[-1], len(groups) - 1}
    room = tokens * BYTES_PER_TOKEN - sum(sizes[index] for index in kept)
    for index in reversed(range(len(groups))):
        if index not in kept:
            room -= sizes[index]
            if room < 0:
                break
            kept.add(index)
    first = min(kept.intersection(questions))  # providers want the user to speak first
    return [message for index in sorted(kept) if index >= first for message in groups[index]]


def _hand_over(plan: Plan, step: Step, prompt: Prompt, acted: e.BudgetActed) -> str | None:
    manifest, person = plan.manifest, plan.state.peek(f"{step.key}/~person", step.node)
    schema = manifest.output_document(step.node)
    if not person.uses:
        if manifest.spec.summarize_history and not step.chat.messages:
            # The call at hand may be for a summary, which is not what the person is to answer.
            prompt = Prompt("", [User(as_text(manifest.readable(plan.state.started.input)))])
        said = [each.text for each in concealed(plan, prompt).messages if isinstance(each, User)]
        message = f"{manifest.name} is near its limit ({acted.budget}). Please answer in its place:"
        tool_calls.ask(plan, person, {"message": "\n\n".join([message, *said[-1:]]), "form": schema or REPLY_FORM})
    use = person.uses[0]
    if use.outcome:
        raise Fault("budget", "invalid", f"It was handed over to {acted.group}, who declined to answer.")
    if use.approved_hash == use.hash:
        answer = use.answer or {}
        return as_text(answer) if schema else str(answer["reply"])
    if not use.asked:
        asking.open_approval(plan, use, "operator", [acted.group])
    return None


def adapt(plan: Plan, step: Step, ask: Ask) -> Ask | str | None:
    """What a budget's policy makes of a model call: a call to make, an answer in its place, or None to wait."""
    own, notes = plan.manifest.spec.budget, e.budget_notes(plan.state)
    if not (own.near or plan.refusals or notes):
        return ask
    handing = e.BudgetActed(action="hand_over", budget="", step=step.key)
    if handing.key in notes:
        return _hand_over(plan, step, ask.prompt, notes[handing.key])
    bound = pricing.bound(ask.model.spec, ask.prompt)
    usd = pricing.reservation(ask.model.price, bound) if ask.model.price else Decimal(0)
    near = _near(plan, usd, bound.input_tokens + bound.output_tokens)
    # An answer in the model's place comes first, since it makes the other actions pointless.
    for name, policy in sorted(near, key=lambda each: each[1].then not in ("hand_over", "reply")):
        if policy.then is None:
            if policy is own.near:
                once(plan, e.BudgetActed(action="alert", budget=name))
            continue
        acted = e.BudgetActed(action=policy.then, budget=name, step=step.key, after=step.chat.call)
        if policy.then == "hand_over":
            handing.budget, handing.group = name, policy.group
            return _hand_over(plan, step, ask.prompt, once(plan, handing))
        if policy.then == "reply" and plan.manifest.output_document(step.node) is None:
            once(plan, acted)
            return policy.reply
        if policy.then == "throttle":
            acted.until = time.time() + policy.delay_s
            if not plan.is_due(once(plan, acted).until):
                return None
        elif policy.then == "shorten":
            messages = shortened(ask.prompt.messages, policy.context_tokens)
            acted.dropped_messages = len(ask.prompt.messages) - len(messages)
            if acted.dropped_messages:
                once(plan, acted)
                ask = replace(ask, prompt=msgspec.structs.replace(ask.prompt, messages=messages))
        elif policy.then == "cheaper_model" and own.cheaper_model and own.cheaper_model != ask.model.reference:
            acted.model = own.cheaper_model
            once(plan, acted)
            ask = replace(ask, model=plan.manifest.models[own.cheaper_model])
    return ask
