from typing import Any

from django import template

from tools.registry.switches import reasons

register = template.Library()


@register.inclusion_tag("registry/banner.html", takes_context=True)
def tenant_banner(context: template.Context) -> dict[str, Any]:
    """Shown while the whole tenant is switched off."""
    request = context.get("request")
    actor = getattr(request, "actor", None)
    return {"reason": actor and reasons().get(actor.tenant.pk), "request": request}
