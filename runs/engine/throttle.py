"""Rate limits and circuit breakers of tools. A call that meets one waits, as a parked run, for a bounded time."""

import random
import time
from uuid import UUID

from reins.core import limits, valkey
from runs.engine import events as e
from runs.engine.plan import Plan
from runs.engine.use import Use
from tools.registry.gateway import PinnedTool
from tools.registry.policy import Breaker

CAUSES = {"rate_limit": "Its rate limit is used up.", "breaker": "It has been failing, so its circuit breaker is open."}
LONGEST_SLEEP_BEHIND_BREAKER = 5  # a probe may close it long before the pause would end


def breaker(tenant_id: UUID, tool: PinnedTool, environment: str) -> limits.Breaker:
    settings = tool.spec.breaker or Breaker()
    key = valkey.name(tenant_id, "tool-breaker", tool.tool_id.hex, environment)
    return limits.Breaker(key, settings.failures, settings.open_s)


def _rates(plan: Plan, tool: PinnedTool) -> list[limits.Rate]:
    limit = tool.spec.rate_limit
    if limit is None:
        return []
    key = valkey.name(plan.run.tenant_id, "tool-rate", tool.tool_id.hex, plan.run.environment)
    allowances = {key: limit.calls, f"{key}.{plan.manifest.agent_id.hex}": limit.per_agent}
    return [limits.Rate(name, most, limit.per_s) for name, most in allowances.items() if most]


def hindrance(plan: Plan, tool: PinnedTool, use: Use) -> e.ToolLimited | None:
    """None means that the call has been counted and may start."""
    # The same for a plan that is made again, which then pays nothing more.
    holder = f"{plan.run.id.hex}.{use.call}.{use.starts}"
    now = time.time()
    waited, longest = now - (use.limited_since or now), tool.spec.max_wait_s
    limit: e.Limit
    if wait := breaker(plan.run.tenant_id, tool, plan.run.environment).wait(holder):
        limit, wait = "breaker", min(wait, LONGEST_SLEEP_BEHIND_BREAKER)
        longest = min(longest, limits.BREAKER_PATIENCE_SECONDS)
    elif wait := limits.wait_for(*_rates(plan, tool), holder=holder):
        limit = "rate_limit"
    else:
        return None
    # Calls that keep losing the race come back less often, so a crowd writes few events.
    left = longest - waited
    patient = max(wait, waited / 2) * random.uniform(1, 1.2)  # noqa: S311
    retry_at = now + min(patient, left) if wait <= left else None
    return e.ToolLimited(call=use.call, limit=limit, since=use.limited_since or now, retry_at=retry_at)
