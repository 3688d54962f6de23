"""The Guardrail resource."""

from typing import Annotated, Literal

from msgspec import Meta

from reins.core.masking.found import Kind
from reins.core.specs import Reference, Spec

Stage = Literal["input", "tool_result", "retrieved", "output"]
Action = Literal["flag", "mask", "hand_over", "block"]  # from the mildest to the strictest
Stages = Annotated[tuple[Stage, ...], Meta(min_length=1, max_length=4)]
Phrase = Annotated[str, Meta(min_length=1, max_length=100)]
BLOCKED = "I can't help with that."


class Check(Spec, tag_field="type", kw_only=True):
    at: Stages = ("input", "output")
    action: Action = "block"

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class Injection(Check, tag="injection", kw_only=True):
    at: Stages = ("input", "tool_result", "retrieved")


class Topic(Check, tag="topic", kw_only=True):
    phrases: Annotated[list[Phrase], Meta(min_length=1, max_length=1000)]


class Pattern(Check, tag="pattern", kw_only=True):
    pattern: Annotated[str, Meta(min_length=1, max_length=1000)]


class PersonalData(Check, tag="personal_data", kw_only=True):
    action: Action = "mask"
    kinds: Annotated[tuple[Kind, ...], Meta(min_length=1)] = ("phone", "email", "cn_id", "ssn", "card", "iban")


class PromptLeak(Check, tag="prompt_leak", kw_only=True):
    at: Stages = ("output",)


class SecretLeak(Check, tag="secret_leak", kw_only=True):
    at: Stages = ("tool_result", "retrieved", "output")
    action: Action = "mask"


class Judge(Check, tag="judge", kw_only=True):
    at: Stages = ("output",)
    model: Reference
    policy: Annotated[str, Meta(min_length=1, max_length=10_000)]


AnyCheck = Injection | Topic | Pattern | PersonalData | PromptLeak | SecretLeak | Judge


class GuardrailSpec(Spec):
    checks: Annotated[list[AnyCheck], Meta(min_length=1, max_length=50)]
    description: Annotated[str, Meta(max_length=500)] = ""
    reply: Annotated[str, Meta(min_length=1, max_length=500)] = BLOCKED  # what a blocked run says
    group: Annotated[str, Meta(max_length=150)] = ""  # who is handed over to; by default, any operator

    @property
    def judges(self) -> list[Judge]:
        return [check for check in self.checks if isinstance(check, Judge)]
