"""The frame around every change: one tenant, one transaction, and a record of each denial."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from django.db.models import Model
from django.dispatch import receiver
from simple_history.signals import pre_create_historical_record

from reins.core.db.scope import tenant_scope
from reins.core.errors import Denied
from tenants.actors import Actor
from tenants.audit.log import record

P = ParamSpec("P")
T = TypeVar("T")

_actor: ContextVar[Actor | None] = ContextVar("actor", default=None)
_denials: ContextVar[dict[Denied, Actor] | None] = ContextVar("denials", default=None)


@contextmanager
def acting(actor: Actor) -> Iterator[None]:
    outer = _denials.get()
    denials = {} if outer is None else outer
    actor_token, denials_token = _actor.set(actor), _denials.set(denials)
    try:
        with tenant_scope(actor.tenant.pk):
            yield
    except Denied as denial:
        denials.setdefault(denial, actor)
        raise
    finally:
        _actor.reset(actor_token)
        _denials.reset(denials_token)
        # Only now, or the entries would roll back with what they refused.
        for refused, who in denials.items() if outer is None else ():
            with tenant_scope(who.tenant.pk):
                subject = refused.subject if isinstance(refused.subject, Model) else None
                record(who, "access.denied", subject, permission=refused.permission, reason=str(refused))


def action(function: Callable[P, T]) -> Callable[P, T]:
    """A business change. It takes `actor` by keyword, checks permission, and writes the change with its audit entry."""

    @wraps(function)
    def framed(*args: P.args, **kwargs: P.kwargs) -> T:
        with acting(cast(Actor, kwargs["actor"])):
            return function(*args, **kwargs)

    return framed


@receiver(pre_create_historical_record)
def name_the_actor(history_instance: Any, **_: Any) -> None:
    """simple-history looks for a request, which API keys, commands and workers do not provide."""
    if actor := _actor.get():
        history_instance.history_user_id = actor.member and actor.member.user_id
        history_instance.history_change_reason = actor.name
