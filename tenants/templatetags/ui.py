"""`{% load ui %}`: the tags and filters of the portal's pages."""

from typing import Any

from django import template
from django.db.models import Model
from django.template import Context, loader
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from reins.core.ui import content, formats, marks
from tenants.identity import tenants_of
from tenants.roles import Permission

register = template.Library()

for tag in (marks.icon, marks.badge, content.diff):
    register.simple_tag(tag)
for shown in (formats.money, formats.duration, marks.when, content.markdown, content.data, content.gist, content.ticks):
    register.filter(shown.__name__, shown)
register.simple_tag(tenants_of)

SECTIONS = {"work": "", "build": _("Build"), "assure": _("Test and release"), "govern": _("Govern")}


@register.simple_tag(takes_context=True)
def can(context: Context, permission: str, on: Model | None = None) -> bool:
    actor = getattr(context.get("request"), "actor", None)
    return bool(actor and actor.can(Permission(permission), on or None))


@register.inclusion_tag("components/menu.html", takes_context=True)
def main_menu(context: Context) -> dict[str, Any]:
    request = context["request"]

    def offered(permission: str) -> bool:
        return not permission or can(context, permission) or bool(request.actor.granted(permission))

    links = [(entry, reverse(entry.route)) for entry in menu.ENTRIES if offered(entry.permission)]
    above = [url for _entry, url in links if f"{request.path}/".startswith(f"{url}/")]
    active = max(above, key=len, default=None)
    sections = {label: [link for link in links if link[0].section == name] for name, label in SECTIONS.items()}
    settings = [link for link in links if link[0].section == "settings"]
    in_settings = any(url == active for _entry, url in settings)
    return {"sections": sections.items(), "settings": settings, "in_settings": in_settings, "active": active}


@register.inclusion_tag("components/post_button.html", takes_context=True)
def post_button(
    context: Context, url: str, label: str, *, style: str = "", icon: str = "", confirm: str = "", **fields: object
) -> dict[str, Any]:
    """Other keywords are sent as hidden fields."""
    shown = {"url": url, "label": label, "style": style, "icon_name": icon, "confirm": confirm}
    return {**shown, "fields": list(fields.items()), "csrf_token": context.get("csrf_token")}


@register.inclusion_tag("components/copy_button.html")
def copy_button(text: object, label: str = "") -> dict[str, Any]:
    return {"text": text, "label": label}


@register.simple_block_tag
def empty_state(content: str, title: str, icon: str = "inbox") -> str:
    shown = {"content": content, "title": title, "icon_name": icon}
    return loader.render_to_string("components/empty.html", shown)


@register.simple_tag(takes_context=True)
def query_with(context: Context, name: str, value: object) -> str:
    """Django's `querystring` cannot take a parameter's name from a variable."""
    query = context["request"].GET.copy()
    query[name] = str(value)
    return f"?{query.urlencode()}"
