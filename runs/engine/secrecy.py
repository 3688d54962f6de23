"""Keeps a run's secret fields out of prompts, also when a tool echoes one or a code node derives from one."""

from collections.abc import Collection
from typing import Any

import msgspec

from reins.core.masking import HIDDEN, find, find_json, scrub
from runs.engine.events import SECRET
from runs.engine.plan import Plan
from runs.engine.redaction import SHORTEST_TRACKED
from tools.llm.messages import Assistant, Prompt


def _leaves(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(item)]
    return [] if value is None or isinstance(value, bool) else [str(value)]


def _without(text: str, values: set[str]) -> str:
    # By meaning first: a tool may echo a phone number in another spelling.
    for found in reversed(find(text)):
        if found.canonical in values:
            text = text[: found.start] + HIDDEN + text[found.end :]
    return scrub(text, values)


def _tracked(secrets: list[Any]) -> set[str]:
    return {each for each in (*_leaves(secrets), *find_json(secrets, SECRET)) if len(each) >= SHORTEST_TRACKED}


def _data_without(value: Any, values: set[str]) -> Any:
    if isinstance(value, dict):
        return {_without(key, values): _data_without(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_data_without(item, values) for item in value]
    if isinstance(value, str):
        return _without(value, values)
    return HIDDEN if str(value) in values else value


def withheld(plan: Plan, value: Any, *, declared: Collection[str] = (), derived: bool = False) -> Any:
    """For code and called agents, in whose hands an echoed secret could no longer be followed."""
    state = plan.state
    secrets = [state.started.input.get(name) for name in plan.manifest.secret_fields if name not in declared]
    values = secrets and _tracked([secrets, state.derived_secrets if derived else []])
    return _data_without(value, values) if values else value


def concealed(plan: Plan, prompt: Prompt) -> Prompt:
    runs = [(plan.manifest, plan.state), *((each.manifest, each.state) for each in plan.history.exchanges)]
    secrets = [
        [*map(state.started.input.get, manifest.secret_fields), state.derived_secrets]
        for manifest, state in runs
        if manifest.secret_fields
    ]
    if not secrets:
        return prompt
    values = _tracked(secrets)
    messages = [
        each if isinstance(each, Assistant) else msgspec.structs.replace(each, text=_without(each.text, values))
        for each in prompt.messages
    ]
    return msgspec.structs.replace(prompt, system=_without(prompt.system, values), messages=messages)
