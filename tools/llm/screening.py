"""Keeps values above a model's classification from reaching it."""

import msgspec

from reins.core.classification import NEEDED, rank
from reins.core.masking import HIDDEN, find
from tools.llm.messages import Assistant, Message, ModelError, Prompt
from tools.llm.spec import ModelSpec

# What each text became and which kinds it held, by classification and text.
Seen = dict[tuple[str, str], tuple[str, set[str]]]


class Screen:
    """For one call. `kinds` collects what was found, and `seen` spares a conversation from being read twice."""

    def __init__(self, spec: ModelSpec, seen: Seen | None = None) -> None:
        self.kinds: set[str] = set()
        self._spec = spec
        self._seen = {} if seen is None else seen

    def _masked(self, text: str) -> tuple[str, set[str]]:
        allowed, kinds = rank(self._spec.classification), set()
        pieces, end = [], 0
        for found in find(text):
            if rank(NEEDED[found.kind]) > allowed:
                pieces += [text[end : found.start], found.masked or HIDDEN]
                end = found.end
                kinds.add(str(found.kind))
        return "".join([*pieces, text[end:]]), kinds

    def text(self, text: str) -> str:
        """Raises ModelError if the model refuses what it would otherwise mask."""
        level = self._spec.classification
        if not text or level == "restricted":
            return text
        if (level, text) not in self._seen:
            self._seen[level, text] = self._masked(text)
        masked, kinds = self._seen[level, text]
        if kinds and self._spec.above_classification == "refuse":
            raise ModelError(f"The text holds values above the model's `{level}` ({', '.join(sorted(kinds))}).")
        self.kinds |= kinds
        return masked

    def _message(self, message: Message) -> Message:
        text = self.text(message.text)
        if not isinstance(message, Assistant):
            return message if text == message.text else msgspec.structs.replace(message, text=text)
        calls = [msgspec.structs.replace(call, arguments=self.text(call.arguments)) for call in message.calls]
        # Signed reasoning cannot be edited, only left out.
        echo = message.echo if self.text(message.reasoning) == message.reasoning else {}
        return Assistant(text, calls, echo=echo)

    def prompt(self, prompt: Prompt, own: set[int]) -> Prompt:
        """`own` holds the `id` of each message that this model wrote itself, which goes back unchanged."""
        messages = [each if id(each) in own else self._message(each) for each in prompt.messages]
        return msgspec.structs.replace(prompt, system=self.text(prompt.system), messages=messages)
