"""Which arguments of a call that waits for approval came from outside text, as far as their spelling tells."""

import re
from collections.abc import Iterator
from typing import Any

from agents.nodes import AgentNode
from runs.engine import events as e
from runs.engine.events.guard import ArgumentsTraced, guard_notes
from runs.engine.events.knowledge import knowledge_notes
from runs.engine.plan import Plan
from runs.engine.values import parsed
from tools.guardrails.folding import fold


def _leaves(value: Any, *, keys: bool = False) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in [*value.values(), *(value if keys else ())] if isinstance(value, dict) else value:
            yield from _leaves(item, keys=keys)
    elif value is not None and not isinstance(value, bool):
        text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        if text := fold(text).strip():
            yield text


def _appears(leaf: str, text: str) -> bool:
    """As a whole: 25 is in `$25.00`, but not in `A-1025` or `25.5`."""
    zeros = r"0*" if re.fullmatch(r"\d+\.\d+", leaf) else r"(?:\.0+)?"
    return leaf in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(leaf)}{zeros}(?![a-z0-9]|\.\d)", text))


def _texts(plan: Plan) -> tuple[str, str]:
    """The outside text of the conversation, and the user's words."""
    outside: list[Any] = []
    said: list[Any] = []
    for manifest, state in [(plan.manifest, plan.state), *((x.manifest, x.state) for x in plan.history.exchanges)]:
        said.append(state.started.input)
        said += [use.answer for use in state.uses.values() if not use.tool]
        outside += [parsed(use.result) for use in state.uses.values() if use.starts]
        outside += [each.text for each in knowledge_notes(state).passages.values()]
        outside += [
            step.work.output for step in state.completed if isinstance(manifest.nodes.get(step.node), AgentNode)
        ]
    return "\n".join(_leaves(outside, keys=True)), "\n".join(_leaves(said))


def trace_arguments(plan: Plan) -> None:
    state = plan.state
    asked = [event for event in plan.events if isinstance(event, e.ApprovalRequested) and event.tool]
    if not asked:
        return
    outside, said = _texts(plan)
    for event in asked:
        names = [
            name
            for name, value in state.uses[event.call].arguments.items()
            if name not in plan.manifest.tools[event.tool].spec.bind
            and any(_appears(leaf, outside) and not _appears(leaf, said) for leaf in _leaves(value))
        ]
        if names and event.approval_id not in guard_notes(state).cautioned:
            plan.emit(ArgumentsTraced(call=event.call, approval_id=event.approval_id, untrusted=names))
