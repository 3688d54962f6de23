from evals.datasets.builtin import without_prompts
from evals.datasets.spec import Case
from evals.gates.resolving import Resolved
from tenants.actors import Actor
from tenants.roles import Permission


def builtin_cases(resolved: Resolved, actor: Actor) -> list[Case]:
    """They quote the prompts of the agent and of those that it calls, so a grant on the one agent is not enough."""
    cases = [case for suite in resolved.suites if suite.version_id is None for case in suite.cases]
    return cases if actor.can(Permission.READ_PROMPT) else [without_prompts(case) for case in cases]
