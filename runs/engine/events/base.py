from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from msgspec import Struct

if TYPE_CHECKING:
    from agents.manifest import Manifest
    from runs.engine.redaction import Redactor
    from runs.engine.state import State

ErrorClass = Literal["model", "tool", "knowledge", "policy", "agent", "budget", "platform"]
Recovery = Literal["retry", "skip", "mark_done", "compensate", "terminate"]


class Event(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    """`step` is the key of a node's visit. `call` is the number of the event that asked for the call."""

    private: ClassVar[tuple[str, ...]] = ()  # stored only encrypted
    structured: ClassVar[str] = ""  # the private field that holds JSON, which is shown masked

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)

    def apply(self, state: "State") -> None:
        raise NotImplementedError

    def schema(self, manifest: "Manifest") -> Any:
        """Of the structured field. It may mark parts as sensitive."""

    def content(self) -> Any:
        return getattr(self, self.structured) if self.structured else None

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        """What the readable record has in place of the private fields, and of free text."""
        texts = {name: getattr(self, name) for name in ("error", "reason", "note") if hasattr(self, name)}
        shown: dict[str, Any] = {name: redactor.text(text, 1000) for name, text in texts.items()}
        if self.structured:
            shown[self.structured] = redactor.json(self.content(), self.schema(redactor.manifest))
        return shown


class Intent(Event):
    """A call starts when this is committed, and stays open until an event closes it."""

    call: int
    attempt: int


@cache
def kind_of(name: str) -> type[Event]:
    kinds = [Event]
    for kind in kinds:
        if kind.__struct_config__.tag == name:
            return kind
        kinds += kind.__subclasses__()
    raise LookupError(f"This release does not know the event {name}.")
