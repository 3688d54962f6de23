"""Putting one reply together from what Anthropic's Messages API sends."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec
from msgspec import Struct

from reins.core.text import storable_json
from tools.llm.messages import Assistant, Usage
from tools.llm.openai_reply import MAX_CALLS, Calls, Text, shallow
from tools.llm.openai_wire import Count, Fragment, Function, Unusable, decode_with


class Block(Struct, gc=False):
    """A block of content, a piece of one, or the end of the message."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: dict[str, Any] | None = None
    partial_json: str | None = None
    stop_reason: str | None = None


class Details(Struct, gc=False):
    thinking_tokens: Count = None


class Counts(Struct, gc=False):
    input_tokens: Count = None
    output_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    output_tokens_details: Details | None = None


class Event(Struct, gc=False):
    """A whole message, or one event of a stream."""

    type: str = ""
    index: int = 0
    message: "Event | None" = None
    content_block: Block | None = None
    delta: Block | None = None
    model: str | None = None
    content: list[Block] | None = None
    stop_reason: str | None = None
    usage: Counts | None = None
    error: Any = None


_COUNTED = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_decoder = msgspec.json.Decoder(Event)


class _Thought:
    def __init__(self, block: Block, position: int) -> None:
        self.redacted = block.data
        self.position = position  # among the reply's text and calls
        self.text = Text()
        self.signature = Text()

    def block(self) -> dict[str, Any]:
        if self.redacted is not None:
            return {"type": "redacted_thinking", "data": self.redacted}
        return {"type": "thinking", "thinking": self.text.close(), "signature": self.signature.close()}


class Draft:
    """The reply so far."""

    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        self.model = ""
        self.reason = ""
        self.error: Any = None
        self._counts = dict.fromkeys(_COUNTED, 0)
        self._thinking_tokens = 0
        self._text = Text(on_text)
        self._calls = Calls()
        self._open_calls: dict[int, Text] = {}
        self._thoughts: dict[int, _Thought] = {}

    def add(self, data: bytes) -> None:
        event = decode_with(_decoder, data)
        if event.content_block:
            self._begin(event.index, event.content_block)
        elif event.type == "content_block_delta" and event.delta:
            self._extend(event.index, event.delta)
        else:
            self._note(event.message or event)

    def _note(self, message: Event) -> None:
        self.model = self.model or message.model or ""
        self.error = self.error or shallow(message.error)
        self.reason = (message.delta or message).stop_reason or self.reason
        for name, counted in self._counts.items():  # each count is a running total
            self._counts[name] = max(getattr(message.usage, name, None) or 0, counted)
        if message.usage and (details := message.usage.output_tokens_details):
            self._thinking_tokens = max(details.thinking_tokens or 0, 0)
        for index, block in enumerate(message.content or ()):
            self._begin(index, block)

    def _begin(self, index: int, block: Block) -> None:
        if block.type == "tool_use":
            self._calls.add(Fragment(index, block.id, Function(block.name or "unnamed", block.input)), entire=True)
            self._open_calls[index] = self._calls.all[-1].arguments
        elif block.type in ("thinking", "redacted_thinking"):
            if len(self._thoughts) == MAX_CALLS:
                raise Unusable(f"it has more than {MAX_CALLS} thinking blocks")
            self._thoughts[index] = _Thought(block, bool(self._text.pieces) + len(self._calls.all))
        self._extend(index, block)

    def _extend(self, index: int, piece: Block) -> None:
        if piece.text:
            self._text.add(piece.text)
        elif piece.partial_json and index in self._open_calls:
            self._open_calls[index].add(piece.partial_json)
        elif thought := self._thoughts.get(index):
            thought.text.add(piece.thinking or "")
            thought.signature.add(piece.signature or "")

    @property
    def usage(self) -> Usage | None:
        """None until the end, since the output is counted only then."""
        fresh, made, read, written = self._counts.values()
        usage = Usage(fresh + read + written, made, read, written, min(self._thinking_tokens, made))
        return usage if self.reason and (fresh or made) else None

    @property
    def finish(self) -> Literal["stop", "tool_calls", "length", "content_filter"]:
        if self.reason in ("max_tokens", "model_context_window_exceeded"):
            return "length"
        if self.reason == "refusal":
            return "content_filter"
        return "tool_calls" if self._calls.all else "stop"

    def close(self, taken_ids: set[str]) -> Assistant:
        thoughts = [[thought.position, thought.block()] for thought in self._thoughts.values()]
        calls = self._calls.close(taken_ids, cut_off=self.finish == "length")
        return Assistant(
            text=self._text.close(),
            calls=[] if self.finish == "content_filter" else calls,
            reasoning="".join(thought.text.close() for thought in self._thoughts.values()),
            echo={"thinking_blocks": storable_json(thoughts)} if thoughts else {},
        )
