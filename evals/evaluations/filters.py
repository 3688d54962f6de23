from django.utils.translation import gettext_lazy as _
from django_filters.filters import CharFilter, ChoiceFilter
from django_filters.filterset import FilterSet

from evals.evaluations.models import Evaluation


class EvaluationFilter(FilterSet):
    agent = CharFilter("agent__name", label=_("Agent"))
    status = ChoiceFilter(choices=Evaluation.Status.choices, label=_("Verdict"), empty_label=_("Any"))
