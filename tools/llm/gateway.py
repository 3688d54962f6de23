"""The one way to call a model. Each function makes one attempt, and fails with ModelError."""

from collections.abc import Callable, Iterator, Sequence

from reins.core.errors import Problem
from reins.core.http import Abort, check_url
from tools.llm import anthropic, openai, retrieval, scripted
from tools.llm.messages import ModelError, Prompt, Reply, Usage
from tools.llm.screening import Screen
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
    """The pieces given to `on_text` add up to the reply's text, whether the model streams or not.

    The caller passes the prompt through a `Screen` first, and records what that did.
    """
    if spec.provider == "scripted":
        return scripted.complete(spec, prompt, on_text=on_text, abort=abort)
    _require(spec, "chat")
    protocol = anthropic.complete if spec.provider == "anthropic" else openai.complete
    return protocol(spec, prompt, key=(api_key or "").strip(), on_text=on_text, abort=abort, allow=allow)


def embed(
    spec: ModelSpec,
    texts: Sequence[str],
    *,
    api_key: str | None = None,
    abort: Abort | None = None,
    allow: Sequence[str] = (),
) -> tuple[list[list[float]], Usage]:
    """A vector for each text, in order."""
    _require(spec, "embedding")
    screened = list(map(Screen(spec).text, texts))
    return retrieval.embed(spec, screened, (api_key or "").strip(), abort, allow) if texts else ([], Usage())


def rerank(
    spec: ModelSpec,
    query: str,
    documents: Sequence[str],
    *,
    api_key: str | None = None,
    abort: Abort | None = None,
    allow: Sequence[str] = (),
) -> tuple[list[float], Usage]:
    """A score for each document, in order. Higher is better."""
    _require(spec, "rerank")
    query, *screened = map(Screen(spec).text, [query, *documents])
    return retrieval.rerank(spec, query, screened, (api_key or "").strip(), abort, allow) if screened else ([], Usage())


def _require(spec: ModelSpec, purpose: str) -> None:
    if problems := check(spec):
        raise ModelError(f"The model cannot be called. {problems[0]}")
    if spec.purpose != purpose:
        raise ModelError(f"This model's `purpose` is {spec.purpose}, and the call needs {purpose}.")


def check(spec: ModelSpec) -> list[Problem]:
    """What makes `spec` unusable, as far as can be told without calling it."""
    return [*(scripted.check(spec) if spec.provider == "scripted" else _address_problems(spec)), *_mismatches(spec)]


def _address_problems(spec: ModelSpec) -> Iterator[Problem]:
    if not spec.base_url:
        yield Problem("base_url", "This field is required, for example https://api.openai.com/v1.")
    else:
        try:
            check_url(spec.base_url)
        except ValueError as error:
            yield Problem("base_url", str(error))
    if not spec.model.strip():
        yield Problem("model", "This field is required: the provider's name for the model.")
    if spec.script:
        yield Problem("script", "Only `provider: scripted` follows a script.")


def _mismatches(spec: ModelSpec) -> Iterator[Problem]:
    if spec.purpose != "chat" and spec.provider in ("anthropic", "scripted"):
        yield Problem("purpose", f"`provider: {spec.provider}` serves only chat.")
    if spec.dimensions and spec.purpose != "embedding":
        yield Problem("dimensions", "Only `purpose: embedding` has dimensions.")
    if spec.thinking and spec.provider != "anthropic":
        yield Problem("thinking", "Only `provider: anthropic` takes this.")
    if isinstance(spec.thinking, int) and spec.thinking >= spec.max_output_tokens:
        yield Problem("thinking", "Thinking counts as output, so this must be less than `max_output_tokens`.")
    if spec.provider == "anthropic" and (spec.temperature or 0) > 1:
        yield Problem("temperature", "Anthropic takes a temperature from 0 to 1.")
    if spec.thinking and spec.temperature not in (None, 1):
        yield Problem("temperature", "A model that thinks takes no temperature.")
