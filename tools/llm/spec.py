"""The Model resource."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec import Meta

from reins.core.specs import Name, Spec


class Price(Spec):
    """USD per million tokens. Cached and cache-write tokens cost as `input` unless priced."""

    input: Decimal
    output: Decimal
    cached_input: Decimal | None = None
    cache_write: Decimal | None = None

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            amount = getattr(self, name)
            if amount is not None and not (amount.is_finite() and 0 <= amount <= 100_000):
                raise ValueError(f"`{name}` must be between 0 and 100000")
            # 1, 1.0 and "1.00" are one price, so they must hash alike.
            setattr(self, name, None if amount is None else Decimal(f"{amount.normalize():f}"))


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
    provider: Literal["openai", "scripted"] = "openai"
    base_url: str = ""
    model: str = ""
    secret: Name | None = None
    shared: Name | None = None  # set by the platform alone, on a model whose key is its own
    stream: bool = True
    max_output_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] = 1024
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] = 60  # the longest silence, not the longest answer
    price: Price | None = None
    script: list[Rule] = []
    words_per_second: Annotated[float, Meta(ge=1)] | None = None  # paces the scripted provider
