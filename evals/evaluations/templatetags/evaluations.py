from django import template
from django.utils.translation import gettext as _

from agents.models import AgentVersion
from evals.evaluations import metrics
from evals.evaluations.models import Evaluation
from evals.evaluations.statistics import Estimate

register = template.Library()
register.filter("metric_label", metrics.label)
register.simple_tag(metrics.rule_in_words)
register.simple_tag(metrics.written, name="metric_value")


@register.inclusion_tag("evaluations/estimate.html")
def estimate(metric: str, found: Estimate | None, signed: bool = False) -> dict[str, str]:
    shown = {
        name: metrics.written(metric, getattr(found, name, None), signed=signed) for name in ("value", "low", "high")
    }
    return shown | {"interval": _("%(low)s to %(high)s") % shown if found and found.low is not None else ""}


@register.simple_tag
def latest_evaluation(version: AgentVersion) -> Evaluation | None:
    return version.evaluations.order_by("-id").first()
