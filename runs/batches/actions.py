from typing import Any

import msgspec
from django.db import transaction
from django.forms import model_to_dict
from django.utils.translation import gettext as _

from agents.manifest import Manifest, manifest_of
from agents.models import Agent, Deployment, permission_to_run
from reins.core.db.fields import new_id
from reins.core.errors import Conflict, Denied, Invalid, NotReady, Problem
from reins.core.masking import summary
from reins.core.tabular import Table, read_table
from runs import actions as runs
from runs.batches.mapping import Checked, Mapping, check, fields_of
from runs.batches.models import MOST_AT_ONCE, AgentLimit, Batch, Capacity, Row
from runs.models import ENDED, Run
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import User
from tenants.models.base import data_key
from tenants.roles import Permission
from tenants.support.operators import announce, sign

MOST_DRAFTS = 20


def deployed(agent: Agent, environment: str) -> Manifest:
    deployment = Deployment.objects.filter(agent=agent, environment=environment).first()
    if deployment is None:
        names = {"agent": agent, "environment": environment}
        raise NotReady(Problem("environment", _("%(agent)s is not deployed to %(environment)s.") % names))
    return manifest_of(agent.tenant_id, deployment.version_id)


def _seal(holder: Batch | Row, value: object) -> None:
    holder.sealed = data_key(holder.tenant_id).encrypt(msgspec.json.encode(value), holder.pk.bytes)


def unseal(holder: Batch | Row, kind: Any) -> Any:
    return msgspec.json.decode(
        data_key(holder.tenant_id).decrypt(bytes(holder.sealed or b""), holder.pk.bytes), type=kind
    )


@action
def upload(agent: Agent, environment: str, name: str, data: bytes, *, actor: Actor) -> Batch:
    """Nothing runs until the batch is started."""
    actor.require(permission_to_run(environment), agent)
    if actor.member is None:
        raise Denied(_("A run needs a person or a service account to answer for it."))
    if Batch.objects.filter(requester=actor.member, status=Batch.Status.DRAFT).count() >= MOST_DRAFTS:
        raise Conflict(_("You have 20 tables that were never started. Start or discard one first."))
    table = read_table(name, data, expected=fields_of(deployed(agent, environment)))
    owner = {"requester": actor.member, "key": actor.key}
    batch = Batch(**owner, agent=agent, environment=environment, name=summary(name), total=len(table.rows))
    _seal(batch, table)
    batch.save(force_insert=True)
    record(actor, "batch.uploaded", batch, agent=agent.name, environment=environment, rows=batch.total)
    return batch


def table_of(batch: Batch, actor: Actor) -> Table:
    actor.require(permission_to_run(batch.environment), batch.agent)
    if not batch.is_own(actor):
        raise Denied(_("Only whoever uploaded a table may see or start it."), subject=batch)
    if batch.status != Batch.Status.DRAFT:
        raise Conflict(_("This batch is already %(status)s.") % {"status": batch.status})
    table: Table = unseal(batch, Table)
    return table


def preview(batch: Batch, mapping: Mapping | None, actor: Actor) -> Checked:
    return check(table_of(batch, actor), deployed(batch.agent, batch.environment), mapping)


def _lock(batch: Batch) -> None:
    batch.refresh_from_db(fields=batch.mutable, from_queryset=Batch.objects.select_for_update(no_key=True))


@action
def start_batch(batch: Batch, mapping: Mapping | None = None, *, actor: Actor) -> None:
    """All rows, or none if any has a mistake."""
    _lock(batch)
    checked = preview(batch, mapping, actor)
    if checked.mistakes:
        raise Invalid(*(each.problem for each in checked.mistakes))
    rows = [Row(id=new_id(), tenant_id=batch.tenant_id, batch=batch, number=number) for number in checked.inputs]
    for row in rows:
        _seal(row, checked.inputs[row.number])
    Row.objects.bulk_create(rows, batch_size=1000)
    batch.status, batch.sealed = Batch.Status.RUNNING, None
    batch.save(update_fields=batch.mutable)
    record(actor, "batch.started", batch, rows=batch.total, mapping=checked.mapping)


def may_cancel(batch: Batch, actor: Actor) -> bool:
    own = batch.is_own(actor) and permission_to_run(batch.environment) in actor.ceiling
    return own or actor.can(Permission.RECOVER_RUNS)


def close(batch: Batch, error: str = "") -> None:
    """Drop every row that has no run yet."""
    batch.rows.exclude(sealed=None).update(sealed=None)
    batch.status, batch.sealed, batch.error = Batch.Status.CANCELLED, None, error
    batch.save(update_fields=batch.mutable)


@action
def cancel_batch(batch: Batch, *, actor: Actor) -> None:
    if not may_cancel(batch, actor):
        actor.require(Permission.RECOVER_RUNS, batch)
    _lock(batch)
    if batch.status == Batch.Status.FINISHED:
        raise Conflict(_("This batch has already finished."))
    if batch.status == Batch.Status.CANCELLED:
        return
    close(batch)
    unfinished = Run.objects.filter(pk__in=batch.rows.filter(is_open=True).values("run")).exclude(status__in=ENDED)
    for run in unfinished.select_for_update(no_key=True).order_by("id"):
        runs.cancel(run, actor.name)
    batch.rows.filter(is_open=True).update(is_open=False)
    record(actor, "batch.cancelled", batch)


def limit_of(agent: Agent) -> int | None:
    return AgentLimit.objects.filter(agent=agent).values_list("runs_at_once", flat=True).first()


@action
def limit_agent(agent: Agent, runs_at_once: int | None, *, actor: Actor) -> None:
    """Over all its versions and environments. None leaves only the tenant's limit."""
    actor.require(Permission.EDIT_AGENT, agent)
    if runs_at_once is not None and not 1 <= runs_at_once <= MOST_AT_ONCE:
        raise Invalid.at("runs_at_once", _("Give a number from 1 to 100,000, or none."))
    change = {"before": {"runs_at_once": limit_of(agent)}, "after": {"runs_at_once": runs_at_once}}
    limit = AgentLimit(agent=agent, runs_at_once=runs_at_once)
    AgentLimit.objects.bulk_create(
        [limit], update_conflicts=True, unique_fields=["tenant", "agent"], update_fields=["runs_at_once"]
    )
    record(actor, "agent.limited", agent, **change)


@transaction.atomic
def set_capacity(capacity: Capacity, *, operator: User) -> None:
    sign(capacity, operator)
    earlier = Capacity.objects.filter(pk=capacity.pk).first() or Capacity()
    before, after = (model_to_dict(each, exclude=["applies_to"]) for each in (earlier, capacity))
    capacity.save()
    announce([capacity.applies_to], operator, "capacity.changed", capacity.applies_to, before=before, after=after)
