"""The Model resource."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec import Meta

from reins.core.classification import Classification
from reins.core.specs import Name, Spec


class Price(Spec):
    """USD per million tokens. Cached and cache-write tokens cost as `input` unless priced."""

    input: Decimal
    output: Decimal
    cached_input: Decimal | None = None
    cache_write: Decimal | None = None
    tiers: "Annotated[list[Tier], Meta(max_length=16)]" = []

    def __post_init__(self) -> None:
        for name in ("input", "output", "cached_input", "cache_write"):
            amount = getattr(self, name)
            if amount is not None and not (amount.is_finite() and 0 <= amount <= 100_000):
                raise ValueError(f"`{name}` must be between 0 and 100000")
            # 1, 1.0 and "1.00" are one price, so they must hash alike.
            setattr(self, name, None if amount is None else Decimal(f"{amount.normalize():f}"))


class Tier(Spec):
    """The price of the whole call once its input is longer than `above` tokens."""

    above: Annotated[int, Meta(ge=0)]
    price: Price

    def __post_init__(self) -> None:
        if self.price.tiers:
            raise ValueError("A tier cannot have tiers of its own")


class Limits(Spec):
    """Shared by all workers, and by all versions of the model."""

    concurrency: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    requests_per_minute: Annotated[int, Meta(ge=1, le=10_000_000)] | None = None
    tokens_per_minute: Annotated[int, Meta(ge=1, le=10_000_000_000)] | None = None
    wait_s: Annotated[float, Meta(ge=0, le=3600)] = 300  # the longest that a call waits for its turn


class ScriptedCall(Spec):
    tool: str
    arguments: dict[str, Any] = {}


class Rule(Spec):
    """The scripted provider follows the first rule that fits."""

    when: str = ""  # a pattern searched for in the user's latest message
    after: str | None = None  # the tool whose result has just come in; none for the user's own turn
    condition: str = ""
    say: str = ""
    call: list[ScriptedCall] = []


class ModelSpec(Spec):
    provider: Literal["openai", "azure", "anthropic", "scripted"] = "openai"
    purpose: Literal["chat", "embedding", "rerank"] = "chat"
    base_url: str = ""
    model: str = ""
    secret: Name | None = None
    shared: Name | None = None  # set by the platform alone, on a model whose key is its own
    stream: bool = True
    max_output_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] = 1024
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] = 25  # the longest silence, not the longest answer
    thinking: Literal["adaptive"] | Annotated[int, Meta(ge=1024)] | None = None  # Anthropic's, in tokens
    prompt_cache: bool = True  # whether to send Anthropic's cache markers
    dimensions: Annotated[int, Meta(ge=1, le=16_000)] | None = None  # of an embedding, where the model offers a choice
    classification: Classification = "restricted"  # masking by default would corrupt what tools are sent
    above_classification: Literal["mask", "refuse"] = "mask"
    limits: Limits | None = None
    price: Price | None = None
    script: list[Rule] = []
    words_per_second: Annotated[float, Meta(ge=1)] | None = None  # paces the scripted provider
