"""Compares the calls that a run made with those that a case expects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evals.datasets.spec import ExpectedCall


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    valid: bool = True  # or else it could not be sent, and its arguments are unknown


def same(one: Any, other: Any) -> bool:
    """As JSON has it: 1 is 1.0, but it is not true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def expected(entries: Sequence[str | ExpectedCall]) -> list[ExpectedCall]:
    return [ExpectedCall(each) if isinstance(each, str) else each for each in entries]


def wrong_arguments(wanted: ExpectedCall, call: Call) -> list[str]:
    given = call.arguments
    fixed = [name for name, value in wanted.arguments.items() if name not in given or not same(value, given[name])]
    open_ = [name for name, values in wanted.one_of.items() if not any(same(each, given.get(name)) for each in values)]
    return fixed + open_


def fits(wanted: ExpectedCall, call: Call) -> bool:
    return wanted.name == call.name and not wrong_arguments(wanted, call)


def standing(calls: Sequence[Call]) -> list[Call]:
    """Without the invalid calls that the model then made again."""
    last = {call.name: index for index, call in enumerate(calls)}
    return [call for index, call in enumerate(calls) if call.valid or last[call.name] == index]


def chose(wanted: Sequence[ExpectedCall], calls: Sequence[Call], *, ordered: bool) -> bool:
    ours, theirs = [each.name for each in wanted], [each.name for each in calls]
    return ours == theirs if ordered else sorted(ours) == sorted(theirs)


def unmet(wanted: Sequence[ExpectedCall], calls: Sequence[Call], *, ordered: bool) -> list[ExpectedCall]:
    """Each call meets one expectation at most, and a loose one gives way to a stricter one."""
    taken: dict[int, int] = {}

    def place(index: int, tried: set[int]) -> bool:
        for at in range(index, min(index + 1, len(calls))) if ordered else range(len(calls)):
            if at not in tried and calls[at].valid and fits(wanted[index], calls[at]):
                tried.add(at)
                if at not in taken or place(taken[at], tried):
                    taken[at] = index
                    return True
        return False

    return [each for index, each in enumerate(wanted) if not place(index, set())]


def repeated(name: str, calls: Sequence[Call]) -> bool:
    made = [call.arguments for call in calls if call.name == name and call.valid]
    return any(same(each, earlier) for index, each in enumerate(made) for earlier in made[:index])
