"""What a model call costs, and the most that it could cost."""

from datetime import UTC, datetime
from decimal import Context, Decimal, localcontext
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from reins.core.text import storable_json
from tools.llm.messages import Assistant, Prompt, Usage
from tools.llm.spec import ModelSpec, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# Tokens that a chat template adds around the text: role marks, a default system prompt, instructions on using tools.
_PER_CALL = 128
_PER_ITEM = 16
_TOOL_INSTRUCTIONS = 640
_BYTES_PER_TOKEN = 4
_EXACT = Context(prec=80)


def price_of(spec: ModelSpec) -> Price | None:
    """The stated price, or else the list price at a known provider. None means unknown, never free."""
    if spec.price is not None:
        return spec.price
    if spec.provider == "scripted":
        return Price(Decimal(0), Decimal(0))
    listed = _listed(spec.model, spec.base_url)
    if listed is None:
        return None
    prices = vars(listed.get_prices(datetime.now(UTC)))
    # A tiered price is taken at its first tier.
    rates = {name: getattr(rate, "base", rate) for name, rate in prices.items() if rate is not None}
    if "input_mtok" not in rates or "output_mtok" not in rates:
        return None
    return Price(rates["input_mtok"], rates["output_mtok"], rates.get("cache_read_mtok"), rates.get("cache_write_mtok"))


@lru_cache(maxsize=1024)
def _listed(model: str, base_url: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot  # slow to load, and most processes never need it

    try:
        return get_snapshot().find_provider_model(model, None, None, base_url)[1]
    except LookupError:
        return None


def cost(price: Price, usage: Usage) -> Decimal:
    """USD, unrounded. Each token is priced once."""
    fresh = max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    cache_read, cache_write = _cache_rates(price)
    with localcontext(_EXACT):
        return (
            fresh * price.input
            + usage.cache_read_tokens * cache_read
            + usage.cache_write_tokens * cache_write
            + usage.output_tokens * price.output
        ) / 1_000_000


def bound(spec: ModelSpec, prompt: Prompt) -> Usage:
    """The most that a call can use: no token is shorter than a byte."""
    overhead = _PER_CALL + _PER_ITEM * (len(prompt.messages) + len(prompt.tools))
    if prompt.tools or prompt.output_schema is not None:
        overhead += _TOOL_INSTRUCTIONS
    return Usage(_size(prompt) + overhead, spec.max_output_tokens, estimated=True)


def reservation(price: Price, bound: Usage) -> Decimal:
    """What `bound` costs if every input token has the dearest rate."""
    return cost(Price(max(price.input, *_cache_rates(price)), price.output), bound)


def estimate(spec: ModelSpec, prompt: Prompt, message: Assistant) -> Usage:
    """Likely usage, for a provider that reports none. It never exceeds `bound`."""
    written = "".join([message.text, message.reasoning, *(call.name + call.arguments for call in message.calls)])
    output = min(_tokens(len(written.encode())), spec.max_output_tokens)
    return Usage(_tokens(_size(prompt)), output, estimated=True)


def _tokens(size: int) -> int:
    return -(-size // _BYTES_PER_TOKEN)


def _size(prompt: Prompt) -> int:
    try:
        return len(msgspec.json.encode(prompt))
    except UnicodeEncodeError:
        return len(msgspec.json.encode(storable_json(msgspec.to_builtins(prompt))))


def _cache_rates(price: Price) -> tuple[Decimal, Decimal]:
    return (
        price.input if price.cached_input is None else price.cached_input,
        price.input if price.cache_write is None else price.cache_write,
    )
