from collections.abc import Iterable
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.db.fields import new_id
from reins.core.errors import Invalid
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Environment
from tenants.roles import Permission
from tenants.secrets import stores
from tenants.secrets.checks import check_name, clean_hosts, clean_value, covers
from tenants.secrets.models import Secret, SecretVersion


@action
def set_secret(
    name: str, value: str, *, environments: Iterable[str], hosts: Iterable[str], actor: Actor
) -> list[Secret]:
    """Creates the secret in each environment, or rotates it there."""
    actor.require(Permission.MANAGE_SECRETS)
    check_name(name)
    value, bound, chosen = clean_value(value), clean_hosts(hosts), set(environments)
    if not chosen or not chosen <= set(Environment.values):
        raise Invalid.at("environments", _("Choose one or more of dev, test, staging and prod."))
    store = stores.for_new_values()
    references = {environment: new_id() for environment in Environment.values if environment in chosen}
    # Before the epoch's lock, which would hold up the tenant's runs for as long as the store takes.
    for reference in references.values():
        store.put(actor.tenant.pk.hex, reference.hex, value)
    epochs.advance()
    secrets, now = [], timezone.now()
    for environment, reference in references.items():
        place = {"name": name, "environment": environment}
        secret = Secret.objects.filter(**place).first() or Secret(**place, version=0)
        before = _shown(secret) if secret.version else None
        secret.hosts, secret.version, secret.is_revoked, secret.set_at = bound, secret.version + 1, False, now
        secret.save(update_fields=secret.mutable if before else None)
        secret.versions.filter(replaced_at=None).update(replaced_at=now)
        secret.versions.create(id=reference, number=secret.version, store=store.name, hosts=bound, author=actor.member)
        record(actor, "secret.rotated" if before else "secret.created", secret, before=before, after=_shown(secret))
        secrets.append(secret)
    return secrets


@action
def narrow_hosts(secret: Secret, hosts: Iterable[str], *, actor: Actor) -> None:
    actor.require(Permission.MANAGE_SECRETS, secret)
    bound = clean_hosts(hosts)
    epochs.advance()
    secret.refresh_from_db()
    if added := [host for host in bound if not covers(secret.hosts, host)]:
        # Or whoever manages secrets could read one by having it sent to a server of their own.
        raise Invalid.at("hosts", _("To add %(hosts)s, enter the value again.") % {"hosts": ", ".join(added)})
    if bound != secret.hosts:
        before, secret.hosts = _shown(secret), bound
        secret.save(update_fields=["hosts"])
        record(actor, "secret.narrowed", secret, before=before, after=_shown(secret))


@action
def revoke_version(version: SecretVersion, *, actor: Actor) -> None:
    """No call starts with this value afterwards. Revoking the newest version leaves the secret without a value."""
    secret = version.secret
    actor.require(Permission.MANAGE_SECRETS, secret)
    epochs.advance()
    secret.refresh_from_db()
    version.refresh_from_db()
    if version.revoked_at:
        return
    before, version.revoked_at = version.state, timezone.now()
    version.save(update_fields=["revoked_at"])
    if version.number == secret.version:
        secret.is_revoked = True
        secret.save(update_fields=["is_revoked"])
    change = {"before": {"state": before}, "after": {"state": version.state}}
    record(actor, "secret.revoked", secret, version=version.number, **change)


def _shown(secret: Secret) -> dict[str, Any]:
    return {"version": secret.version, "hosts": secret.hosts}
