from django.core.exceptions import ValidationError
from django.core.validators import validate_slug
from django.db import transaction
from django.dispatch import Signal
from django.utils.translation import gettext as _

from reins.core.crypto import new_wrapped_key
from reins.core.errors import Invalid
from tenants.acting import acting
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Group, Tenant
from tenants.support.models import Quota

tenant_created = Signal()  # sent in the new tenant's scope, with `actor`


@transaction.atomic
def create_tenant(slug: str, name: str = "", *, by: str) -> Tenant:
    """No actor can exist before the tenant does, so `by` names the operator or command."""
    try:
        validate_slug(slug if len(slug) <= 64 else "")
    except ValidationError:
        raise Invalid.at("tenant", _("A tenant's name has 1 to 64 letters, digits, hyphens or underscores.")) from None
    tenant = Tenant(slug=slug.lower(), name=name or slug)
    tenant.wrapped_key = new_wrapped_key(tenant.pk.bytes)
    if Tenant.objects.filter(slug=tenant.slug).exists():
        raise Invalid.at("tenant", _("There is already a tenant named %(slug)s.") % {"slug": tenant.slug})
    actor = Actor.system(tenant, by)
    with acting(actor):
        tenant.save(force_insert=True)
        Quota.objects.create(applies_to=tenant)
        Group.objects.create(name="Everyone", is_everyone=True)
        record(actor, "tenant.created", tenant)
        tenant_created.send(Tenant, actor=actor)
    return tenant
