from django import template

from runs.models import Run
from runs.rehearsals import findings
from runs.rehearsals.models import Rehearsal

register = template.Library()
register.simple_tag(findings.verdict, name="verdict_of")


@register.simple_tag
def rehearsal_of(run: Run) -> Rehearsal | None:
    """Only a run with the label can be one, so a real run's page makes no query."""
    if "rehearsal" not in run.metadata and run.erased_at is None:
        return None
    return Rehearsal.objects.filter(pk=run.root_id or run.pk).select_related("run").first()
