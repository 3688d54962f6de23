"""From a node's prompt to a committed intent: the route, the budget, the classification and the limits."""

from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any
from uuid import UUID

from agents.manifest import PinnedModel
from reins.core.specs import content_hash
from runs.engine import events as e
from runs.engine import spend, untrusted, veil
from runs.engine.answer_cache import CachedAnswer
from runs.engine.model_attempt import Attempt, rounded
from runs.engine.model_attempt import unanswered as unanswered
from runs.engine.plan import Fault
from runs.engine.route import Route
from runs.engine.secrecy import concealed
from tools.guardrails.streaming import HoldBack
from tools.llm import pricing
from tools.llm.messages import ModelError, Prompt
from tools.llm.screening import Screen


@dataclass
class Request:
    prompt: Prompt
    said: str | None = None
    spared_tokens: dict[str, int] = field(default_factory=dict)
    summarizes: UUID | None = None
    judges: bool = False  # for a guardrail, so no budget's policy may change the call or answer it


def start(route: Route, request: Request) -> str | None:
    """Start the call or wait. A budget's policy may instead give the text to answer with."""
    plan, step = route.plan, route.step
    whole = untrusted.marked(concealed(plan, request.prompt))
    while chosen := route.choose():
        asked = spend.Ask(chosen, whole)
        ask = asked if request.judges else spend.adapt(plan, step, asked)
        if not isinstance(ask, spend.Ask):
            return ask
        model = ask.model if ask.model.version_id == chosen.version_id or route.is_usable(ask.model) else chosen
        screen = Screen(model.spec, step.chat.screened)
        own = {message for message, author in step.chat.authors.items() if author == model.reference}
        try:
            prompt = screen.prompt(ask.prompt, own)
        except ModelError as error:
            reason = f"{model.reference}: {error}"
            if route.fall_back("classification", reason):
                continue
            raise Fault("policy", "invalid", reason) from None
        intent = _intent(route, request, model, prompt, sorted(screen.kinds))
        if not spend.admit(plan, step, intent.reserved_usd, intent.reserved_tokens):
            break
        intent.call = plan.next_number  # admitting may have added an event
        obstacle = route.enter(model, intent.reserved_tokens)
        if obstacle is None:
            _begin(route, request, model, prompt, intent)
            break
        if route.wait(model, *obstacle):
            break
    return None


@lru_cache(maxsize=1024)
def _template_hash(prompt: str, message: str | None) -> str:
    return content_hash([prompt, message])[:16]


def _intent(route: Route, request: Request, model: PinnedModel, prompt: Prompt, masked: list[str]) -> e.ModelRequested:
    step, node, spec = route.step, route.node, model.spec
    bound = pricing.bound(spec, prompt)
    parameters: dict[str, Any] = {
        "max_output_tokens": spec.max_output_tokens,
        "temperature": spec.temperature,
        "thinking": spec.thinking,
        "timeout_s": node.timeout_s or spec.timeout_s,
    }
    return e.ModelRequested(
        call=route.plan.next_number,
        step=step.key,
        node=step.node,
        model=model.reference,
        attempt=step.chat.attempts + 1,
        reserved_usd=rounded(pricing.reservation(model.price, bound)) if model.price else Decimal(0),
        reserved_tokens=bound.input_tokens + bound.output_tokens,
        said=request.said,
        route=[] if route.references == [model.reference] else route.references,
        parameters={name: value for name, value in parameters.items() if value is not None},
        template="" if request.summarizes else _template_hash(node.prompt, node.message),
        masked=masked,
        price_version=pricing.price_version(spec, model.reference),
        summarizes=request.summarizes,
    )


def _begin(route: Route, request: Request, model: PinnedModel, prompt: Prompt, intent: e.ModelRequested) -> None:
    plan, node, chat = route.plan, route.node, route.step.chat
    run, agent, cache = plan.run, plan.manifest.spec, None
    if (seconds := agent.cache_seconds(node)) and model.spec.temperature == 0:
        end_user = plan.state.started.end_user
        cache = CachedAnswer(
            run.tenant_id, run.requester_id, end_user, run.environment, model.version_id, prompt, seconds
        )
    turns_left = (node.max_turns or agent.max_turns) - chat.turns - 1
    attempt = Attempt(
        run, model, prompt, intent, route.traffic(model), route.holder, request.spared_tokens, cache, turns_left
    )
    attempt.unseen = request.judges or plan.manifest.checks_output or veil.rests_on_documents(plan)
    if plan.manifest.checks_output:
        attempt.hold_back = partial(HoldBack, plan.manifest.rules["output"], veil.guarded(plan))
    plan.start(intent, attempt, subject=model.version_id)
    attempt.exhausted_calls = chat.exhausted_calls(node.max_repeats or agent.max_repeats)  # the intent has counted
