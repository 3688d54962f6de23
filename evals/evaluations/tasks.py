from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

from evals.evaluations import progress
from evals.evaluations.scoring import score_trial
from reins.core.db.scope import rows
from reins.core.periodic import every, isolated

# Twice a tenant's window, so that one tenant's slow judge leaves threads for the others.
_scorers = ThreadPoolExecutor(2 * progress.WINDOW, "scorer")
_handed_over: set[UUID] = set()


def _score(tenant_id: UUID, trial_id: UUID) -> None:
    try:
        with isolated("trial", trial_id):
            score_trial(tenant_id, trial_id)
    finally:
        _handed_over.discard(trial_id)


@every(0.25)
def advance_evaluations() -> None:
    for (tenant_id,) in rows("SELECT reins_tenants_evaluating()"):
        evaluations = progress.running(tenant_id)
        for evaluation_id in evaluations:
            with isolated("evaluation", evaluation_id):
                ready = progress.advance(tenant_id, evaluation_id, among=len(evaluations))
                for trial_id in set(ready) - _handed_over:
                    _handed_over.add(trial_id)
                    _scorers.submit(_score, tenant_id, trial_id)
