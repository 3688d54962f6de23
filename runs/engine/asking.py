"""Putting a call to the right people: tiers, their daily caps, and writes that another run has asked for too.

Caps and twins are shared between runs, so the database judges them inside the step (`reins_stake`). It refuses the
step, and the next plan asks someone stricter.
"""

from typing import Any
from uuid import UUID

from reins.core.db.fields import new_id
from reins.core.specs import canonical
from runs.engine import events as e
from runs.engine.clearance import Clearance
from runs.engine.plan import Plan
from runs.engine.use import Use
from tenants.models.base import data_key
from tools.registry import checks
from tools.registry.gateway import PinnedTool
from tools.registry.tiers import Confirm, Deadline, strictest


def keyed_hash(plan: Plan, *parts: object) -> str:
    return data_key(plan.run.tenant_id).digest(canonical(parts))


def call_hash(tenant_id: UUID, tool: PinnedTool, arguments: dict[str, Any]) -> str:
    return data_key(tenant_id).digest(canonical((tool.version_id, tool.hash, arguments)))


def clearance(plan: Plan) -> Clearance:
    run = plan.run
    return Clearance(run.tenant_id, run.epoch, run.requester_id, run.environment, plan.manifest, plan.state.started)


def _key(use: Use, *parts: object) -> str:
    return ":".join(map(str, (use.call, use.hash, *parts)))


def overtaken_by(plan: Plan, use: Use) -> dict[str, Any] | None:
    """The twin that came after this call was put to its approver, and stands in its way."""
    return plan.refusals.get(_key(use, "overtaken")) if plan.refusals else None


def level(plan: Plan, tool: PinnedTool, use: Use) -> checks.Level:
    spec = tool.spec
    twin = spec.unique_by and _twin(plan, use)
    floor: Confirm | None = "operator" if use.compensates or use.edit or twin else None
    if not spec.tiers:
        return checks.Level(strictest(floor, spec.confirmation))
    full = [index for index in range(len(spec.tiers)) if _key(use, "cap", index) in plan.refusals]
    return checks.level(spec, use.arguments, clearance(plan).identity, floor, full)


def _twin(plan: Plan, use: Use) -> dict[str, Any] | None:
    return plan.refusals.get(_key(use, "twin")) or overtaken_by(plan, use)


def open_approval(plan: Plan, use: Use, confirm: str, approvers: list[str], **details: Any) -> None:
    names = [name.lower() for name in approvers]
    plan.emit(
        e.ApprovalRequested(
            call=use.call, approval_id=new_id(), hash=use.hash, confirm=confirm, approvers=names, **details
        )
    )


def ask_about(plan: Plan, tool: PinnedTool, use: Use, found: checks.Level) -> None:
    twin = _twin(plan, use)
    open_approval(
        plan,
        use,
        str(found.confirm),
        tool.spec.approvers,
        tool=use.tool,
        tool_version_id=tool.version_id,
        tier=found.tier,
        over_daily_cap=found.capped,
        same_as_run=twin and twin["run_id"],
    )


def _comparable(value: Any) -> Any:
    """`25` and `25.0`, or `a-1` and `A-1 `, most likely mean the same to the service."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip().casefold() if isinstance(value, str | int) else value


def _stake(plan: Plan, event: e.ApprovalRequested) -> dict[str, Any] | None:
    tool, use = plan.manifest.tools.get(event.tool), plan.state.uses[event.call]
    if tool is None:
        return None
    spec, run = tool.spec, plan.run
    tier = None if event.tier is None else spec.tiers[event.tier]
    cap = tier and tier.daily_cap
    if not (cap or spec.unique_by):
        return None
    same = [(name, _comparable(use.arguments.get(name))) for name in sorted(spec.unique_by)]
    return {
        "id": new_id(),
        "call": use.call,
        "tool_id": tool.tool_id,
        "environment": run.environment,
        "sameness": keyed_hash(plan, tool.tool_id, run.environment, same) if same else "",
        "twin_key": None if event.same_as_run else _key(use, "twin"),
        "person": keyed_hash(plan, plan.state.started.end_user or run.requester_id),
        "cap": f"{event.tier}:{cap.sum or ''}" if cap else "",
        "cap_key": _key(use, "cap", event.tier),
        "weight": checks.weight(tier, use.arguments) if tier and cap else 0,
        "per_user": cap and cap.per_user,
        "per_tool": cap and cap.per_tool,
    }


def _approval(plan: Plan, event: e.ApprovalRequested) -> dict[str, Any]:
    tool, use = plan.manifest.tools.get(event.tool), plan.state.uses[event.call]
    deadline = event.deadline or (tool and tool.spec.deadline) or Deadline()
    return {
        "event": event,
        "source": use.edit and use.edit.seq,
        "claimed_by": use.edit and use.edit.member_id,
        "escalate_after": None if event.confirm == "requester" else deadline.escalate_after_minutes * 60,
        "reject_after": deadline.reject_after_minutes * 60,
    }


def effects(plan: Plan) -> dict[str, Any]:
    """Only the parts that have something in them."""
    uses, tools = plan.state.uses, plan.manifest.tools
    asked = [event for event in plan.events if isinstance(event, e.ApprovalRequested)]
    starting = [uses[event.call] for event in plan.events if type(event) is e.ToolStarted]
    touched = [uses[event.call] for event in plan.events if isinstance(event, e.UseEvent)]
    void = [use for use in (uses.values() if plan.state.ending else touched) if use.outcome or plan.state.ending]
    parts = {
        "approvals": [_approval(plan, event) for event in asked],
        "stakes": [stake for event in asked if (stake := _stake(plan, event))],
        "sending": [
            {"call": use.call, "tool_id": tools[use.tool].tool_id, "key": _key(use, "overtaken")}
            for use in starting
            if _is_staked(plan, use)
        ],
        "released": [use.call for use in void if _is_staked(plan, use) and not use.may_have_happened],
    }
    return {name: part for name, part in parts.items() if part}


def _is_staked(plan: Plan, use: Use) -> bool:
    tool = plan.manifest.tools.get(use.tool) if use.approval_id else None
    return bool(tool and (tool.spec.unique_by or any(tier.daily_cap for tier in tool.spec.tiers)))
