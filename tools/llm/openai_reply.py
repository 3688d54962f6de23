"""Putting one reply together from the pieces that an OpenAI-compatible server sends."""

import json
import re
import secrets
from collections.abc import Callable
from string import ascii_letters, digits
from typing import Any, Literal

import msgspec

from reins.core.text import storable, storable_json
from tools.llm.messages import Assistant, ToolCall, Usage
from tools.llm.openai_wire import Chunk, Counts, Delta, Fragment, Function, Part, Unusable

MAX_CALLS = 1000
MAX_DEPTH = 64
MAX_NAME_LENGTH = 256  # also of ids

_SUSPECT = re.compile("[\x00\ud800-\udfff]")
# Bytes that are not UTF-8 by themselves arrive as the surrogates DC80 to DCFF.
_LOOSE_BYTES = re.compile("[\udc80-\udcff]+")
_OPEN_END = re.compile("(?:[\ud800-\udbff]|[\udcc2-\udcf4][\udc80-\udcbf]{0,2})?\\Z")
_objects = msgspec.json.Decoder(dict[str, msgspec.Raw])


def is_object(arguments: str) -> bool:
    try:
        _objects.decode(arguments)
    except (ValueError, RecursionError):
        return False
    return True


def shallow(value: Any, depth: int = 0) -> Any:
    """Refuse a free-form field that is too deep for whatever walks it later."""
    if depth > MAX_DEPTH:
        raise Unusable(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            shallow(item, depth + 1)
    return value


class Text:
    """Text that arrives in pieces, which may split a surrogate pair or a UTF-8 sequence."""

    def __init__(self, listener: Callable[[str], None] | None = None) -> None:
        self.pieces: list[str] = []
        self._held = ""
        self._listener = listener

    def add(self, piece: str) -> None:
        if self._held or (not piece.isprintable() and _SUSPECT.search(piece)):
            piece = (self._held + piece).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            end = next(_OPEN_END.finditer(piece)).start()
            piece, self._held = _mended(piece[:end]), piece[end:]
        if piece:
            self.pieces.append(piece)
            if self._listener:
                self._listener(piece)

    def close(self) -> str:
        held, self._held = self._held, ""
        self.add(_mended(held))
        return "".join(self.pieces)


def _mended(text: str) -> str:
    return storable(
        _LOOSE_BYTES.sub(lambda run: run[0].encode(errors="surrogateescape").decode(errors="replace"), text)
    )


class _Call:
    def __init__(self) -> None:
        self.id = ""
        self.name = ""
        self.arguments = Text()
        self.echo: dict[str, Any] = {}
        self.named_again = False

    @property
    def whole(self) -> bool:
        pieces = self.arguments.pieces
        return bool(pieces) and pieces[-1].rstrip()[-1:] in ("}", "") and is_object("".join(pieces))


class Calls:
    """Servers omit, reuse and renumber both indexes and ids, so neither alone tells one call from the next."""

    def __init__(self) -> None:
        self.all: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}
        self._by_id: dict[str, _Call] = {}

    def add(self, fragment: Fragment, *, entire: bool) -> None:
        function = fragment.function or Function()
        call_id = storable(str(fragment.id or "")[:MAX_NAME_LENGTH])
        name = storable((function.name or "")[:MAX_NAME_LENGTH])
        piece = function.arguments or ""
        if not isinstance(piece, str):
            piece = json.dumps(shallow(piece), ensure_ascii=False)

        call = None if entire else self._continued(fragment.index, call_id, name, piece)
        if call and call.name:
            call.named_again = call.named_again or bool(name)
            if call.named_again and piece.lstrip().startswith("{") and call.whole:
                name, call = call.name, None  # the same tool once more
        if call is None:
            if not (call_id or name or piece):
                return
            if len(self.all) == MAX_CALLS:
                raise Unusable(f"it has more than {MAX_CALLS} tool calls")
            self.all.append(call := _Call())
        call.id, call.name = call.id or call_id, call.name or name
        call.arguments.add(piece)
        if fragment.extra_content:
            call.echo["extra_content"] = shallow(fragment.extra_content)
        self._by_index[fragment.index] = self._by_index[None] = call
        if call.id:
            self._by_id[call.id] = call

    def _continued(self, index: int | None, call_id: str, name: str, piece: str) -> _Call | None:
        at_index, with_id = self._by_index.get(index), self._by_id.get(call_id)
        call = at_index if at_index and at_index.id == call_id else with_id or at_index
        if not name:
            return call or (None if call_id else self._by_index.get(None))
        if call is None or not call.name:
            return call
        if name != call.name:
            return None
        if (call_id and call.id and call_id != call.id) or (at_index is None and index is not None):
            # It is announced as another call, so only the middle of some arguments can belong to this one.
            begins = not piece.strip() or (piece.lstrip().startswith("{") and not call.arguments.pieces)
            return None if begins or call.whole else call
        return call

    def close(self, taken: set[str], *, cut_off: bool) -> list[ToolCall]:
        calls = []
        for call in self.all:
            call_id = call.id
            while not call_id or call_id in taken:
                # Mistral accepts only nine letters or digits, and so does everyone else.
                call_id = "".join(secrets.choice(ascii_letters + digits) for _ in range(9))
            taken.add(call_id)
            arguments = call.arguments.close()
            if arguments.strip() in ("", "null") and not (cut_off and call is self.all[-1]):
                arguments = "{}"
            calls.append(ToolCall(call_id, call.name or "unnamed", arguments, storable_json(call.echo)))
        return calls


class Draft:
    """The reply so far."""

    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        self.begun = False
        self.model = ""
        self.reason = ""
        self.error: Any = None
        self._counts: Counts | None = None
        self._refused = False
        self._text = Text(on_text)
        self._calls = Calls()
        self._thoughts: dict[str, Text] = {}  # by the field that they came in
        self._details: list[dict[str, Any]] = []
        self._echo: dict[str, Any] = {}

    def add(self, chunk: Chunk) -> None:
        self.model = self.model or chunk.model or ""
        self.error = self.error or (chunk.error and shallow(chunk.error))
        counts = chunk.usage
        if chunk.choices:
            choice = chunk.choices[0]
            self.begun = True
            self.reason = choice.finish_reason or self.reason
            self.error = self.error or (choice.error and shallow(choice.error))
            counts = counts or choice.usage
            if delta := choice.delta or choice.message:
                self._add_delta(delta, entire=choice.delta is None)
        if counts and (counts.prompt_tokens or counts.completion_tokens):
            self._counts = counts

    def _add_delta(self, delta: Delta, *, entire: bool) -> None:
        if isinstance(delta.content, str):
            self._text.add(delta.content)
        elif delta.content:
            self._add_parts(delta.content)
        if delta.refusal:
            self._refused = True
            self._text.add(delta.refusal)
        # DeepSeek wants this field back even when it is empty.
        if delta.reasoning_content is not None:
            self._think("reasoning_content", delta.reasoning_content)
        if delta.reasoning:
            self._think("reasoning", delta.reasoning)
        for detail in delta.reasoning_details or ():
            self._add_detail(shallow(detail), entire=entire)
        if delta.extra_content:
            self._echo["extra_content"] = shallow(delta.extra_content)
        if delta.thought_signature:
            self._echo["thought_signature"] = delta.thought_signature
        for fragment in delta.tool_calls or ():
            self._calls.add(fragment, entire=entire)

    def _add_parts(self, parts: list[Part]) -> None:
        for part in parts:
            self._text.add(part.text or "")
            if isinstance(part.thinking, str):
                self._think("", part.thinking)
            elif part.thinking:
                self._think("", "".join(inner.text or "" for inner in part.thinking))

    def _think(self, field: str, piece: str) -> None:
        if field not in self._thoughts:
            self._thoughts[field] = Text()
        self._thoughts[field].add(piece)

    def _add_detail(self, detail: dict[str, Any], *, entire: bool) -> None:
        """OpenRouter streams a signed block in pieces, and the signature holds only for the whole."""
        block = self._details[-1] if self._details else {}
        same = all(block.get(key) == detail.get(key) for key in ("type", "index"))
        if entire or not block or not same or "data" in detail or block.get("signature"):
            self._details.append(block := {})
        for key, value in detail.items():
            if key in ("text", "summary") and isinstance(value, str):
                if not isinstance(block.get(key), Text):
                    block[key] = Text()
                block[key].add(value)
            elif not block.get(key):
                block[key] = value

    @property
    def usage(self) -> Usage | None:
        return self._counts.usage() if self._counts else None

    @property
    def finish(self) -> Literal["stop", "tool_calls", "length", "content_filter"]:
        reason = self.reason.lower()
        if reason in ("length", "max_tokens", "model_length"):
            return "length"
        if self._refused or reason.startswith(("content_filter", "refusal", "safety", "sensitive")):
            return "content_filter"
        return "tool_calls" if self._calls.all else "stop"

    def close(self, taken_ids: set[str]) -> Assistant:
        thoughts = {field: text.close() for field, text in self._thoughts.items()}
        echo = self._echo | {field: text for field, text in thoughts.items() if field}
        if self._details:
            echo.pop("reasoning", None)  # the same words, unsigned
            echo["reasoning_details"] = [
                {key: value.close() if isinstance(value, Text) else value for key, value in block.items()}
                for block in self._details
            ]
        return Assistant(
            text=self._text.close(),
            calls=self._calls.close(taken_ids, cut_off=self.finish == "length"),
            reasoning=max(thoughts.values(), key=len, default=""),
            echo=storable_json(echo),
        )
