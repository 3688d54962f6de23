from typing import Any

from django.urls import reverse_lazy
from django.utils.translation import gettext_lazy as _

SIMPLE_HISTORY_REVERT_DISABLED = True  # a revert would go round the actions and their audit entries

_GREENS = zip(
    ("50", "100", "200", "300", "400", "500", "600", "700", "800", "900", "950"),
    (98, 95, 90, 83, 74, 63, 50, 44, 38, 32, 24),
    (0.01, 0.03, 0.06, 0.09, 0.11, 0.11, 0.09, 0.08, 0.07, 0.06, 0.04),
    strict=True,
)
_VISITS = "tenants.support.admin.visits"


def _item(title: object, icon: str, model: str, **options: str) -> dict[str, Any]:
    return {"title": title, "icon": icon, "link": reverse_lazy(f"admin:{model}_changelist"), **options}


_PLATFORM = [
    {"title": _("Overview"), "icon": "monitoring", "link": reverse_lazy("admin:index")},
    _item(_("Tenants"), "domain", "tenants_tenant"),
    _item(_("People"), "person", "tenants_user"),
    _item(_("Quotas"), "speed", "support_quota"),
    _item(_("Egress rules"), "lan", "support_egressrule"),
    _item(_("Shared models"), "neurology", "llm_sharedmodel"),
]
_INSIDE = [
    _item(*entry, permission=f"{_VISITS}.is_visiting")
    for entry in (
        (_("Runs"), "play_circle", "runs_run"),
        (_("Approvals"), "approval", "runs_approval"),
        (_("Agents"), "smart_toy", "agents_agent"),
        (_("Agent versions"), "history", "agents_agentversion"),
        (_("Deployments"), "rocket_launch", "agents_deployment"),
        (_("Tools"), "build", "registry_tool"),
        (_("Tool versions"), "history", "registry_toolversion"),
        (_("Model versions"), "history", "llm_modelversion"),
        (_("Members"), "group", "tenants_member"),
        (_("Groups"), "groups", "tenants_group"),
        (_("Projects"), "folder", "tenants_project"),
    )
]

UNFOLD = {
    "SITE_TITLE": "Reins admin",
    "SITE_HEADER": "Reins admin",
    "SITE_SYMBOL": "shield_person",
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/logo.svg"}],
    "COLORS": {"primary": {weight: f"oklch({light}% {chroma} 175)" for weight, light, chroma in _GREENS}},
    "SHOW_VIEW_ON_SITE": False,
    "DASHBOARD_CALLBACK": "runs.overview.add_figures",
    "ENVIRONMENT": f"{_VISITS}.banner",
    "SIDEBAR": {
        "navigation": [
            {"title": _("Platform"), "items": _PLATFORM},
            {"title": _("Under a support grant"), "separator": True, "items": _INSIDE},
        ]
    },
}
