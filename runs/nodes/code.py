"""The code node: Python in a sandbox, over the node's `with`."""

from functools import partial
from typing import Any

from agents.nodes import CodeNode
from reins.core.sandbox import CodeFault, run_code
from reins.core.schemas import Schema
from runs.engine import events as e
from runs.engine import work
from runs.engine.plan import Fault
from runs.engine.secrecy import withheld
from runs.nodes.place import Place, Result

TIMEOUT_SECONDS = 5


def _job(node: CodeNode, variables: dict[str, Any], schema: Schema | None, intent: e.WorkStarted) -> e.WorkClosed:
    try:
        value = run_code(node.code, variables, seconds=node.timeout_s or TIMEOUT_SECONDS)
    except CodeFault as fault:
        # An exception's message may quote a secret in a form that nothing would recognise.
        raise Fault("agent", "invalid", fault.brief if node.reads_secret else str(fault)) from None
    output = value if isinstance(value, dict) else {"result": value}
    if schema and (problems := schema.problems(output)):
        raise Fault("agent", "invalid", f"Its output misses its schema: {'; '.join(map(str, problems))}")
    return work.done(intent, output)


def advance(place: Place, node: CodeNode) -> Result | None:
    plan, step = place.plan, place.step
    if (output := work.result(step, "agent")) is not None:
        return Result(output)
    if work.is_idle(plan, step):
        secret = {"secret": place.context["secret"]} if node.reads_secret else {}
        variables = withheld(plan, place.given, declared=node.reads_secret) | secret
        work.start(plan, step, "code", partial(_job, node, variables, plan.manifest.node_outputs.get(place.name)))
    return None
