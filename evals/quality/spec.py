"""The Checks resource. Its verdicts count in a release, so like a gate it is not part of the agent."""

from typing import Annotated

from msgspec import Meta

from reins.core.specs import Name, Spec

EVERY_NODE = "*"
Source = Annotated[str, Meta(min_length=1, max_length=2000)]


class Rule(Spec):
    """An output passes if each of `expect`, `matches` and `forbids` that is given holds."""

    name: Name
    node: Annotated[str, Meta(min_length=1, max_length=64)] | None = None  # by default, the run's answer
    when: Source | None = None
    expect: Source | None = None
    matches: Source | None = None
    forbids: Source | None = None


class ChecksSpec(Spec):
    agent: Name
    sample: Annotated[float, Meta(ge=0, le=1)] = 0.1
    intent: Source | None = None
    rules: Annotated[list[Rule], Meta(max_length=50)] = []
