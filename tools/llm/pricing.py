"""What a model call costs, and the most that it could cost."""

from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Context, Decimal, localcontext
from functools import cache, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import msgspec

from reins.core.specs import content_hash
from reins.core.text import storable_json
from tools.llm.messages import Assistant, Prompt, Usage
from tools.llm.spec import ModelSpec, Price, Tier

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
    if prices.get("input_mtok") is None or (spec.purpose == "chat" and prices.get("output_mtok") is None):
        return None
    rates = [prices.get(f"{name}_mtok") for name in ("input", "output", "cache_read", "cache_write")]

    def at(tokens: int) -> Price:
        given, made, read, written = (_rate_at(rate, tokens) for rate in rates)
        return Price(given, made or Decimal(0), read, written)

    price = at(0)
    starts = {tier.start for rate in rates for tier in getattr(rate, "tiers", ())}
    price.tiers = [Tier(start, at(start + 1)) for start in sorted(starts)]
    return price


def _rate_at(rate: Any, tokens: int) -> Any:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tokens > tier.start]
    return reached[-1] if reached else getattr(rate, "base", rate)


def price_version(spec: ModelSpec, reference: str = "") -> str:
    """Where the price came from. `reference` is the model's version, as in `default@2`; else a hash stands for it."""
    if spec.price is not None or spec.provider == "scripted":
        return reference or f"stated {content_hash(spec)[:12]}"
    return _list_version()


@cache
def _list_version() -> str:
    return f"genai-prices {version('genai-prices')}"


@lru_cache(maxsize=1024)
def _listed(model: str, base_url: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot  # slow to load, and most processes never need it

    try:
        return get_snapshot().find_provider_model(model, None, None, base_url)[1]
    except LookupError:
        return None


def tier_for(price: Price, input_tokens: int) -> Price:
    reached = [tier for tier in price.tiers if input_tokens > tier.above]
    return max(reached, key=lambda tier: tier.above).price if reached else price


def cost(price: Price, usage: Usage) -> Decimal:
    """USD, unrounded. Each token is priced once."""
    price = tier_for(price, usage.input_tokens)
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


def bound_of_texts(texts: Iterable[str], query: str | None = None) -> Usage:
    """The most that embedding them can use, or reranking them for `query`, which may put each pair in a template."""
    each = _PER_ITEM if query is None else _PER_CALL + len(query.encode(errors="replace"))
    return Usage(sum(len(text.encode(errors="replace")) + each for text in texts), estimated=True)


def reservation(price: Price, bound: Usage) -> Decimal:
    """What `bound` costs if every input token has the dearest rate."""
    reachable = [price, *(tier.price for tier in price.tiers if bound.input_tokens > tier.above)]
    return max(cost(Price(max(each.input, *_cache_rates(each)), each.output), bound) for each in reachable)


def saved_by_prefix(price: Price, usage: Usage) -> Decimal:
    """What the tokens that were read from the provider's cache would have cost more."""
    return cost(price, msgspec.structs.replace(usage, cache_read_tokens=0)) - cost(price, usage)


def estimate(spec: ModelSpec, prompt: Prompt, message: Assistant) -> Usage:
    """Likely usage, for a provider that reports none. It never exceeds `bound`."""
    written = "".join([message.text, message.reasoning, *(call.name + call.arguments for call in message.calls)])
    output = min(_tokens(len(written.encode())), spec.max_output_tokens)
    return Usage(_tokens(_size(prompt)), output, estimated=True)


def estimate_texts(texts: Iterable[str]) -> Usage:
    return Usage(sum(_tokens(len(text.encode(errors="replace"))) for text in texts), estimated=True)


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
