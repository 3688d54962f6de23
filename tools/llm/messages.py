"""One typed conversation, whatever the provider."""

from typing import Any, Literal

from msgspec import Struct


class ToolCall(Struct, omit_defaults=True):
    id: str
    name: str
    arguments: str  # as the model wrote them, so possibly not JSON
    echo: dict[str, Any] = {}  # what the provider wants sent back with this call


class User(Struct, tag="user", tag_field="role"):
    text: str


class Assistant(Struct, tag="assistant", tag_field="role", omit_defaults=True):
    text: str = ""
    calls: list[ToolCall] = []
    reasoning: str = ""
    echo: dict[str, Any] = {}  # what the provider wants sent back with this message


class ToolResult(Struct, tag="tool", tag_field="role", omit_defaults=True):
    call_id: str
    name: str
    text: str
    is_error: bool = False


Message = User | Assistant | ToolResult


class ToolOffer(Struct):
    name: str
    description: str
    input: dict[str, Any]


class Prompt(Struct):
    system: str
    messages: list[Message]
    tools: list[ToolOffer] = []
    output_schema: dict[str, Any] | None = None


class Usage(Struct, omit_defaults=True):
    """`input_tokens` includes the cached ones, and `output_tokens` the reasoning ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    estimated: bool = False


class Reply(Struct):
    message: Assistant
    finish: Literal["stop", "tool_calls", "length", "content_filter"]
    usage: Usage
    model: str  # as the provider reports it


class ModelError(Exception):
    """A failed call, with a reason that a builder can act on.

    `usage` is what the provider reported before failing. `billable` says that it may charge for the call anyway.
    """

    def __init__(
        self,
        message: str,
        *,
        transient: bool = False,
        billable: bool = False,
        usage: Usage | None = None,
        retry_after: float | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.transient = transient
        self.billable = billable
        self.usage = usage
        self.retry_after = retry_after
        self.status = status
