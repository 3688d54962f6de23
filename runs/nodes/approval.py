"""The approval node: a person's decision, or their answers to a form."""

from agents.nodes import ApprovalNode
from reins.core.templating import render
from runs.engine import asking, tool_calls
from runs.nodes.place import Place, Result


def advance(place: Place, node: ApprovalNode) -> Result | None:
    if not place.step.uses:
        form = {"form": node.form} if node.form else {}
        tool_calls.ask(place.plan, place.step, {"message": render(node.message, place.context), **form})
    use = place.step.uses[0]
    if use.outcome:
        return Result(None, "rejected")
    if use.approved_hash == use.hash:
        return Result(use.answer or {})
    if not use.asked:
        asking.open_approval(place.plan, use, node.approver, node.approvers, deadline=node.deadline)
    return None
