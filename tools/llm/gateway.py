"""The one way to call a model."""

from collections.abc import Callable, Sequence

from reins.core.errors import Problem
from reins.core.http import Abort
from tools.llm import openai, scripted
from tools.llm.messages import Prompt, Reply
from tools.llm.spec import ModelSpec


def complete(
    spec: ModelSpec,
    prompt: Prompt,
    *,
    api_key: str | None = None,
    on_text: Callable[[str], None] | None = None,
    abort: Abort | None = None,
    allow: Sequence[str] = (),
) -> Reply:
    """One attempt, which fails only with ModelError or with whatever `on_text` raises.

    The pieces given to `on_text` add up to the reply's text, whether the model streams or not.
    """
    if spec.provider == "scripted":
        return scripted.complete(spec, prompt, on_text=on_text, abort=abort)
    return openai.complete(spec, prompt, api_key=api_key, on_text=on_text, abort=abort, allow=allow)


def check(spec: ModelSpec) -> list[Problem]:
    """What makes `spec` unusable, as far as can be told without calling it."""
    return scripted.check(spec) if spec.provider == "scripted" else openai.check(spec)
