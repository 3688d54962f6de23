"""Puts a value through an agent's guardrails: the checks, then the judges, then perhaps a person."""

from typing import Any, Literal, NamedTuple

from runs.engine import asking, judge, tool_calls, veil
from runs.engine import events as e
from runs.engine.events.guard import INPUT, GuardrailChecked, GuardrailResolved, guard_notes
from runs.engine.plan import Plan, Stop
from runs.engine.state import Step
from runs.engine.values import as_text
from tools.guardrails.spec import Judge, Stage
from tools.guardrails.verdicts import examine

REPLY_FORM = {
    "type": "object",
    "properties": {"reply": {"type": "string", "title": "Your reply, in the agent's place"}},
}
_WHAT = {"input": "a message", "tool_result": "a tool's result", "retrieved": "a passage", "output": "an answer"}


class Screened(NamedTuple):
    how: Literal["released", "answered", "blocked"]
    value: Any  # what may go on; a person's reply; or what to say about the block


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and list(value) == ["message"]


def _check(plan: Plan, step: Step, stage: Stage, value: Any, call: int) -> GuardrailChecked | None:
    rules, text = plan.manifest.rules[stage], value["message"] if _is_message(value) else value
    verdict = examine(rules, text, veil.guarded(plan))
    judges = [(rule, rule.check) for rule in rules if isinstance(rule.check, Judge) and verdict.outcome != "block"]
    objections = [
        judge.objection(plan, plan.state.peek(f"{step.key}/judge.{index}", step.node), check, verdict.value)
        for index, (_rule, check) in enumerate(judges)
    ]
    if None in objections:
        return None
    for (rule, _judge), objection in zip(judges, objections, strict=True):
        if objection:
            verdict.add_ruling(rule, objection)
    checked = GuardrailChecked(
        step=step.key, node=step.node, stage=stage, outcome=verdict.outcome, findings=verdict.findings, call=call
    )
    checked.guardrail = verdict.strictest.guardrail if verdict.strictest else ""
    if verdict.value != text and verdict.outcome != "block":
        checked.masked = {"message": verdict.value} if _is_message(value) else verdict.value
    plan.emit(checked)
    return checked


def _question(plan: Plan, checked: GuardrailChecked, value: Any, *, may_answer: bool) -> dict[str, Any]:
    checks = ", ".join(dict.fromkeys(each.check for each in checked.findings if each.action == "hand_over"))
    message = f"{checked.guardrail} stopped {_WHAT[checked.stage]} ({checks}). Approve to let it through."
    if checked.stage == "retrieved" or (checked.stage == "output" and veil.rests_on_documents(plan)):
        text = "It is not shown, since it draws on documents. The run's trace links to those that you may open."
    else:
        veil.hide(plan, [text := as_text(value) if not isinstance(value, str) else value])
    return {"message": f"{message}\n\n{text}", **({"form": REPLY_FORM} if may_answer else {})}


def _hand_over(plan: Plan, step: Step, checked: GuardrailChecked, value: Any, *, may_answer: bool) -> Screened | None:
    spec = plan.manifest.guardrails[checked.guardrail]
    if not step.uses:
        tool_calls.ask(plan, step, _question(plan, checked, value, may_answer=may_answer))
    use = step.uses[0]
    if use.outcome:
        screened = Screened("blocked", spec.reply)
    elif use.approved_hash == use.hash:
        reply = (use.answer or {}).get("reply")
        screened = Screened("answered", {"message": reply}) if reply else Screened("released", value)
    else:
        if not use.asked:
            asking.open_approval(plan, use, "operator", [spec.group] if spec.group else [])
        return None
    if step.key not in guard_notes(plan.state).resolved:
        plan.emit(GuardrailResolved(step=step.key, node=step.node, outcome=screened.how))
    return screened


def screen(
    plan: Plan, step: Step, stage: Stage, value: Any, *, call: int = 0, may_answer: bool = False
) -> Screened | None:
    """None means wait. `step` is for this one value, whose first verdict stands."""
    if stage not in plan.manifest.rules:
        return Screened("released", value)
    checked = guard_notes(plan.state).checked.get(step.key) or _check(plan, step, stage, value, call)
    if checked is None:
        return None
    if checked.outcome == "block":
        return Screened("blocked", plan.manifest.guardrails[checked.guardrail].reply)
    value = value if checked.masked is None else checked.masked
    if checked.outcome == "hand_over":
        return _hand_over(plan, step, checked, value, may_answer=may_answer)
    return Screened("released", value)


def admits_input(plan: Plan) -> bool:
    """False means wait. Raises `Stop` if the run is not to begin."""
    manifest, state = plan.manifest, plan.state
    if "input" not in manifest.rules or guard_notes(state).lets_through(INPUT):
        return True
    step, given = state.peek(INPUT, manifest.flow.start), manifest.readable(state.started.input)
    screened = screen(plan, step, "input", given, may_answer=manifest.output is None)
    if screened and screened.how == "blocked":
        raise Stop(e.RunFailed(error=screened.value, error_class="policy"))
    if screened and screened.how == "answered":
        raise Stop(e.RunSucceeded(output=screened.value))
    return screened is not None
