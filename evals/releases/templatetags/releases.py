from django import template

from agents.models import Agent
from evals.releases.models import UNDER_WAY, Release, Status

register = template.Library()


@register.simple_tag
def orders_in(agent: Agent, environment: str) -> dict[str, Release]:
    """The `live` order and the `next` one, where they exist."""
    orders = Release.objects.whole().filter(agent=agent, environment=environment, status__in=(*UNDER_WAY, Status.LIVE))
    return {"live" if order.status == Status.LIVE else "next": order for order in orders}
