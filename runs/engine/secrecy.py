"""Keeps a run's secret fields out of prompts, also when a tool echoes one or a code node derives from one."""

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


def concealed(plan: Plan, prompt: Prompt) -> Prompt:
    runs = [(plan.manifest, plan.state), *((each.manifest, each.state) for each in plan.history.exchanges)]
    secrets = [
        [*map(state.started.input.get, manifest.secret_fields), state.derived_secrets]
        for manifest, state in runs
        if manifest.secret_fields
    ]
    if not secrets:
        return prompt
    values = {each for each in (*_leaves(secrets), *find_json(secrets, SECRET)) if len(each) >= SHORTEST_TRACKED}
    messages = [
        each if isinstance(each, Assistant) else msgspec.structs.replace(each, text=_without(each.text, values))
        for each in prompt.messages
    ]
    return msgspec.structs.replace(prompt, system=_without(prompt.system, values), messages=messages)
