import django_filters
from django.utils.translation import gettext_lazy as _

from evals.evaluations.models import Evaluation


class EvaluationFilter(django_filters.FilterSet):
    agent = django_filters.CharFilter("agent__name", label=_("Agent"))
    status = django_filters.ChoiceFilter(choices=Evaluation.Status.choices, label=_("Verdict"))
