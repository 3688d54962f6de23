"""The audit entry that each executed write leaves, committed in the same step as its result."""

from reins.core.masking import find_json
from runs.engine import events as e
from runs.engine.plan import Plan
from runs.engine.redaction import Redactor
from runs.engine.use import Edit
from runs.engine.values import as_text
from tenants.audit.log import Draft, marks
from tools.registry.gateway import PinnedTool

MOST_EVIDENCE = 20


def _edit(edit: Edit, tool: PinnedTool, redactor: Redactor) -> dict[str, object]:
    return {"by": edit.by, "requested": redactor.json(edit.original, tool.spec.input)}


def release_of(plan: Plan) -> dict[str, str] | None:
    """A called agent runs under its caller's order, even if it has been released by itself too."""
    if plan.run.parent_id:
        return plan.state.started.release
    orders = [each for each in plan.standing.orders if each.since <= plan.run.created_at]
    return {"id": str(orders[-1].id), "kind": orders[-1].kind} if orders else None


def receipt(plan: Plan, event: e.Event, redactor: Redactor) -> Draft | None:
    if not isinstance(event, e.ToolCompleted | e.OutcomeUnknown):
        return None
    run, state, manifest = plan.run, plan.state, plan.manifest
    use, started = state.uses[event.call], state.started
    tool = manifest.tools[use.tool]
    if not tool.spec.writes:
        return None
    evidence = [each for each in state.uses.values() if each.call < use.call and each.outcome and each.attempts]
    values = [
        *find_json(use.arguments, tool.spec.input),
        *find_json(started.input, manifest.input_document),
        # Identifiers such as an order number are not masked, but are what an auditor is most often asked about.
        *(str(value) for value in use.arguments.values() if isinstance(value, str | int)),
        *filter(None, [started.end_user]),
    ]
    return Draft(
        actor_id=run.requester_id,
        actor_name=started.by,
        key_id=run.key_id,
        action="write.executed" if isinstance(event, e.ToolCompleted) else "write.outcome_unknown",
        subject_type="runs.run",
        subject_id=run.id,
        subject_name=f"{use.tool} in run {run.id.hex[-8:]}",
        details={
            "message": redactor.text(as_text(redactor.json(started.input, manifest.input_document))),
            "end_user": redactor.text(started.end_user),
            "agent": {"version": manifest.reference, "hash": manifest.hash, "environment": run.environment},
            **({"release": release} if (release := release_of(plan)) else {}),
            "tool": use.tool,
            "call": use.call,
            "arguments": redactor.json(use.arguments, tool.spec.input),
            "hash": use.hash,
            "approvers": use.approvers,
            **({"edit": _edit(use.edit, tool, redactor)} if use.edit else {}),
            "evidence": [{"call": each.call, "tool": each.tool} for each in evidence[-MOST_EVIDENCE:]],
            "result": {"status": getattr(event, "status", None), **event.shown(redactor)},
            **({"by_status_query": True} if getattr(event, "by_status_query", False) else {}),
        },
        marks=marks(run.tenant_id, values),
    )
