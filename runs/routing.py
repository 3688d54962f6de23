"""Where a higher layer says which version a run gets, and under which order that version went out."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from agents.models import Deployment
from tenants.models import Environment, Member


class Arrival(NamedTuple):
    deployment: Deployment
    member: Member
    end_user: str
    tenant: str  # that the run is for: the one that an integration names, or else its own
    earlier: UUID | None  # the version of the conversation's last run


class Order(NamedTuple):
    id: UUID
    kind: str
    since: datetime


class Router:
    """evals.releases sets both as Django starts."""

    choose: Callable[[Arrival], UUID]
    orders: Callable[[UUID, str], list[Order]]  # of a version in an environment, oldest first


router = Router()


def version_for(arrival: Arrival) -> UUID:
    """With no canary and no change during the conversation, this reads nothing."""
    deployment = arrival.deployment
    settled = arrival.earlier == deployment.version_id or not (arrival.earlier or deployment.canary_id)
    if settled or not Environment(deployment.environment).needs_release:
        return deployment.version_id
    return router.choose(arrival)
