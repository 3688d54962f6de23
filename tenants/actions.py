from django.core.exceptions import ValidationError
from django.core.validators import validate_slug
from django.db import transaction
from django.utils.translation import gettext as _

from reins.core.crypto import new_wrapped_key
from reins.core.errors import Invalid
from tenants.acting import acting
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Group, Tenant


@transaction.atomic
def create_tenant(slug: str, name: str = "", *, by: str) -> Tenant:
    """No actor can exist before the tenant does, so `by` names the operator or command."""
    try:
        validate_slug(slug if len(slug) <= 64 else "")
    except ValidationError:
        raise Invalid.at("tenant", _("A tenant's name has 1 to 64 letters, digits, hyphens or underscores.")) from None
    tenant = Tenant(slug=slug.lower(), name=name or slug)
    tenant.wrapped_key = new_wrapped_key(tenant.pk.bytes)
    tenant.save(force_insert=True)
    actor = Actor.system(tenant, by)
    with acting(actor):
        Group.objects.create(name="Everyone", is_everyone=True)
        record(actor, "tenant.created", tenant)
    return tenant
