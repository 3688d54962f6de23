"""How versions are used. Agents and runs live in higher layers, which supply what they know."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tenants.actors import Actor
from tools.registry.models import ToolVersion


@dataclass(frozen=True)
class Figures:
    """Of the calls that were sent and have an outcome."""

    calls: int = 0
    errors: int = 0
    median_ms: float | None = None
    p95_ms: float | None = None

    @property
    def success_rate(self) -> float | None:
        return 1 - self.errors / self.calls if self.calls else None

    @property
    def success(self) -> str:
        # Rounded down, so that 100% means no error.
        return f"{(self.calls - self.errors) * 1000 // self.calls / 10:g}%" if self.calls else "—"


@dataclass
class Usage:
    agents: list[str] = field(default_factory=list)  # those whose newest or a deployed version pins it
    week: Figures = Figures()


# Each fills in its part of every version's `usage`, in a fixed number of queries.
SUPPLIERS: list[Callable[[Sequence[ToolVersion], Actor], None]] = []


def supply(versions: Sequence[ToolVersion], actor: Actor) -> None:
    for version in versions:
        version.usage = Usage()
    for supplier in SUPPLIERS:
        supplier(versions, actor)
