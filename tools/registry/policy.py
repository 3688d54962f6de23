"""The part of a tool's document that says who may call it, with what, and who must agree."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from django.utils.translation import gettext as _
from msgspec import Meta, field

from reins.core.classification import Classification
from reins.core.errors import Problem
from reins.core.specs import Spec

Confirm = Literal["requester", "operator", "two_operators"]


class ToolPolicy(Spec, kw_only=True):
    input: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})
    effect: Literal["read", "write", "dangerous"] = "write"
    confirm: Confirm | None = None
    approvers: Annotated[list[str], Meta(max_length=50)] = []  # emails and group names
    classification: Classification = "confidential"

    @property
    def writes(self) -> bool:
        return self.effect != "read"

    @property
    def confirmation(self) -> Confirm | None:
        defaults: dict[str, Confirm] = {"write": "operator", "dangerous": "two_operators"}
        return self.confirm or defaults.get(self.effect)

    @property
    def offered_input(self) -> dict[str, Any]:
        """The schema that a model sees."""
        return self.input

    def policy_problems(self) -> Iterator[Problem]:
        if self.effect == "dangerous" and self.confirmation != "two_operators":
            yield Problem("confirm", _("A dangerous tool needs two_operators."))
