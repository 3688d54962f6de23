from django import template
from django.db.models import Q

from agents.models import Agent
from evals.releases.models import UNDER_WAY, Release, Status
from tenants.actors import Actor
from tenants.roles import Permission

MOST_AWAITING = 5

register = template.Library()


@register.simple_tag
def orders_in(agent: Agent, environment: str) -> dict[str, Release]:
    """The `live` order and the `next` one, where they exist."""
    orders = Release.objects.whole().filter(agent=agent, environment=environment, status__in=(*UNDER_WAY, Status.LIVE))
    return {"live" if order.status == Status.LIVE else "next": order for order in orders}


@register.simple_tag
def orders_awaiting(actor: Actor) -> list[Release]:
    """Colleagues' orders that the actor may approve, and rollouts that ask an operator a question."""
    waiting = Q(status=Status.PENDING) | (Q(status=Status.ROLLING) & ~Q(question=""))
    orders = Release.objects.whole().filter(waiting, actor.may(Permission.DECIDE_RELEASES, path="agent__"))
    return [
        order
        for order in orders.select_related("version__author").order_by("id")
        if order.status == Status.ROLLING
        or actor.is_alone
        or not any(map(actor.is_behind, (order.requester, order.version.author)))
    ][:MOST_AWAITING]
