"""What OpenAI-compatible servers answer. Any field may be missing or null somewhere."""

import json
from typing import Annotated, Any, TypeVar, cast

import msgspec
from msgspec import Meta, Struct

from tools.llm.messages import Usage

T = TypeVar("T")
Count = Annotated[int, Meta(le=2**31 - 1)] | None


class Function(Struct, gc=False):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class Fragment(Struct, gc=False):
    """A tool call, or a piece of one."""

    index: int | None = None
    id: str | int | None = None
    function: Function | None = None
    extra_content: Any = None  # Gemini's thought signature


class Part(Struct, gc=False):
    text: str | None = None
    thinking: "str | list[Part] | None" = None


class Delta(Struct, gc=False):
    content: str | list[Part] | None = None
    refusal: str | None = None
    tool_calls: list[Fragment] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    extra_content: Any = None
    thought_signature: str | None = None


class Details(Struct, gc=False):
    cached_tokens: Count = None
    cache_write_tokens: Count = None
    reasoning_tokens: Count = None


class Counts(Struct, gc=False):
    prompt_tokens: Count = None
    completion_tokens: Count = None
    total_tokens: int | None = None
    prompt_tokens_details: Details | None = None
    completion_tokens_details: Details | None = None
    prompt_cache_hit_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None

    def usage(self) -> Usage | None:
        """None if nothing was counted: some servers send zeros in place of no usage."""
        given, made = _first(self.prompt_tokens), _first(self.completion_tokens)
        details = self.prompt_tokens_details or Details()
        read = _first(details.cached_tokens, self.prompt_cache_hit_tokens, self.cache_read_input_tokens)
        written = _first(details.cache_write_tokens, self.cache_creation_input_tokens)
        reasoning = _first((self.completion_tokens_details or Details()).reasoning_tokens)
        # Some providers count reasoning or cached tokens beside the main figures instead of within them.
        if self.total_tokens == given + made + reasoning:
            made += reasoning
        if read + written > given:
            given += read + written
        return Usage(given, made, read, written, min(reasoning, made)) if given or made else None


def _first(*counts: int | None) -> int:
    return next((count for count in counts if count and count > 0), 0)


class Choice(Struct, gc=False):
    delta: Delta | None = None
    message: Delta | None = None
    finish_reason: str | None = None
    usage: Counts | None = None
    error: Any = None


class Chunk(Struct, gc=False):
    """A whole answer, or one event of a stream."""

    model: str | None = None
    choices: list[Choice] | None = None
    usage: Counts | None = None
    error: Any = None


class Unusable(Exception):
    """An answer that is no chat completion. `garbled` means that it is not even JSON."""

    def __init__(self, cause: str, *, garbled: bool = False) -> None:
        super().__init__(cause)
        self.garbled = garbled


_decoder = msgspec.json.Decoder(Chunk, strict=False)


def decode(data: bytes) -> Chunk:
    return decode_with(_decoder, data)


def decode_with(decoder: "msgspec.json.Decoder[T]", data: bytes) -> T:
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError):
        # msgspec refuses halves of characters, which the next chunk may complete.
        return _decode_leniently(cast(type[T], decoder.type), data)


def _decode_leniently(kind: type[T], data: bytes) -> T:
    try:
        return msgspec.convert(json.loads(data.decode("utf-8-sig", "surrogateescape")), kind, strict=False)
    except msgspec.ValidationError as error:
        raise Unusable(str(error)) from None
    except (ValueError, RecursionError):
        raise Unusable("it cannot be read as JSON", garbled=True) from None
