from uuid import UUID

from evals.quality.evidence import Evidence
from evals.quality.models import Assessment, Checks
from runs.models import Run


def locked(run_id: UUID) -> Run:
    """Puts feedback, checks, reviews and erasure of one run in order."""
    return Run.objects.select_for_update(no_key=True).get(pk=run_id)


def describe(assessment: Assessment, evidence: Evidence, checks: Checks | None) -> None:
    assessment.nodes, assessment.intent = evidence.nodes, evidence.intent(checks.spec.intent if checks else None)


def assessment_of(run: Run) -> Assessment:
    """Of a locked run. One that is new is not saved yet."""
    assessment = Assessment.objects.filter(pk=run.pk).first()
    if assessment is None:
        assessment = Assessment(pk=run.pk, run=run)
        describe(assessment, Evidence.of(run), Checks.objects.filter(agent=run.agent_id).first())
    return assessment


def store(assessment: Assessment) -> Assessment:
    assessment.save(update_fields=None if assessment._state.adding else Assessment.mutable)
    return assessment
