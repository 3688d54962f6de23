from django.db.models import Exists, OuterRef, QuerySet

from runs.actions import resume_run
from runs.engine.spend import SHARED
from runs.models import Event, Run, Status
from tenants.acting import action
from tenants.actors import Actor
from tenants.budgets.models import Budget
from tenants.roles import Permission

MOST_CONTINUED = 200


def stopped_by(budget: Budget, actor: Actor) -> QuerySet[Run]:
    """Those that can be continued."""
    refusals = Event.objects.filter(run=OuterRef("pk"), type="budget.refused", data__budget_id=str(budget.pk))
    runs = Run.objects.visible_to(actor).filter(status=Status.BUDGET_EXHAUSTED, parent=None, purged_at=None)
    return runs.filter(Exists(refusals), error__startswith=SHARED)


@action
def continue_runs(budget: Budget, *, actor: Actor) -> int:
    """The oldest first. One for which there is still no room stops again."""
    actor.require(Permission.RECOVER_RUNS, budget)
    runs = stopped_by(budget, actor).select_for_update(no_key=True, skip_locked=True).order_by("id")[:MOST_CONTINUED]
    for run in runs:
        resume_run(run, actor=actor)
    return len(runs)
