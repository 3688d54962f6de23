"""What releases read. Each takes a queryset of runs."""

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from evals.quality.models import FAULTED, Assessment
from runs.models import Run


def faulted(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Those reviewed as bad, and those flagged or called not helpful that no review has overruled."""
    return runs.filter(Exists(Assessment.objects.filter(FAULTED, pk=OuterRef("pk"))))


def feedback_of(runs: QuerySet[Run]) -> tuple[int, int]:
    """How many were called helpful, and how many not. A review does not change what a person said."""
    counts = Assessment.objects.filter(pk__in=runs.values("pk")).aggregate(
        yes=Count("pk", filter=Q(helpful=True)), no=Count("pk", filter=Q(helpful=False))
    )
    return counts["yes"], counts["no"]
