"""How two lists of cases differ, whatever their order."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from evals.datasets.spec import Case
from reins.core.specs import canonical


@dataclass(frozen=True)
class Changed:
    before: Case
    after: Case

    @property
    def texts(self) -> tuple[str, str]:
        return self.before.source, self.after.source


@dataclass(frozen=True)
class Changes:
    added: list[Case]
    removed: list[Case]
    changed: list[Changed]

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)


def _pair(old: list[Case], new: list[Case], key: Callable[[Case], Any]) -> Changes:
    waiting: dict[Any, deque[int]] = defaultdict(deque)
    for index, case in enumerate(old):
        if mark := key(case):
            waiting[mark].append(index)
    left, added, pairs = dict(enumerate(old)), [], []
    for case in new:
        if twins := waiting.get(key(case)):
            pairs.append(Changed(left.pop(twins.popleft()), case))
        else:
            added.append(case)
    return Changes(added, list(left.values()), pairs)


def between(old: Sequence[Case], new: Sequence[Case]) -> Changes:
    """A case is the same one, changed, if it kept its name or else its inputs."""
    unequal = _pair(list(old), list(new), canonical)
    named = _pair(unequal.removed, unequal.added, lambda case: case.name)
    rest = _pair(named.removed, named.added, lambda case: canonical([case.earlier, case.input]))
    return Changes(rest.added, rest.removed, named.changed + rest.changed)
