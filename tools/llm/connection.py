"""Testing a model with one small, real call."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal

import msgspec
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core import valkey
from reins.core.errors import TooMany
from reins.core.limits import Rate, wait_for
from tenants.acting import acting, action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.budgets.ledger import Payer
from tenants.budgets.models import Kind
from tenants.roles import Permission
from tenants.support import egress
from tools.llm import gateway, pricing
from tools.llm.credentials import key_for
from tools.llm.messages import ModelError, Prompt, Usage, User
from tools.llm.models import ModelVersion
from tools.llm.paying import Bill
from tools.llm.traffic import Traffic

TESTS_PER_MINUTE = 10
_PROMPT = Prompt("", [User("Reply with OK.")])
_OUTPUT_TOKENS = 64


@dataclass
class Verdict:
    error: str = ""
    served_by: str = ""
    duration_ms: int = 0
    cost_usd: Decimal = Decimal(0)
    usage: Usage = field(default_factory=Usage)

    @property
    def ok(self) -> bool:
        return not self.error


@action
def try_connection(version: ModelVersion, environment: str, then: Callable[[Verdict], None], *, actor: Actor) -> None:
    """The call is made once the caller's transaction has committed, so `then` receives the verdict."""
    actor.require(Permission.MANAGE_MODELS)
    if wait := wait_for(Rate(valkey.name(actor.tenant.pk, "model-tests"), TESTS_PER_MINUTE)):
        message = _("A tenant may test %(most)d connections a minute.") % {"most": TESTS_PER_MINUTE}
        raise TooMany(message, retry_after=wait)
    resource = version.resource

    def perform() -> None:
        verdict = _try(version, environment, actor)
        if verdict.ok:
            Traffic(actor.tenant.pk, resource.name, version.spec).breaker.succeeded()
        with acting(actor):
            record(actor, "model.tested", resource, version=version.number, ok=verdict.ok, error=verdict.error)
        then(verdict)

    transaction.on_commit(perform)


def _try(version: ModelVersion, environment: str, actor: Actor) -> Verdict:
    tenant, spec, began = actor.tenant, version.spec, time.monotonic()
    small = msgspec.structs.replace(spec, max_output_tokens=min(spec.max_output_tokens, _OUTPUT_TOKENS), thinking=None)
    verdict, bill = Verdict(served_by=spec.model), Bill(version, Kind.TEST, Payer.of(actor))
    bound = pricing.bound(small, _PROMPT) if spec.purpose == "chat" else pricing.bound_of_texts(["OK"], "OK")
    try:
        key = key_for(tenant.pk, spec, environment, since=timezone.now(), epoch=tenant.epoch)
        allow = egress.allowed(tenant.pk, tenant.epoch)
        with bill.reserving(bound):
            if spec.purpose == "embedding":
                bill.usage = gateway.embed(spec, ["OK"], api_key=key, allow=allow)[1]
            elif spec.purpose == "rerank":
                bill.usage = gateway.rerank(spec, "OK", ["OK"], api_key=key, allow=allow)[1]
            else:
                reply = gateway.complete(small, _PROMPT, api_key=key, allow=allow)
                bill.usage, verdict.served_by = reply.usage, reply.model
    except ModelError as error:
        verdict = Verdict(str(error))
    verdict.duration_ms = round((time.monotonic() - began) * 1000)
    verdict.usage, verdict.cost_usd = bill.usage, bill.cost_usd
    return verdict
