SIMPLE_HISTORY_REVERT_DISABLED = True  # a revert would go round the actions and their audit entries

_GREENS = zip(
    ("50", "100", "200", "300", "400", "500", "600", "700", "800", "900", "950"),
    (98, 95, 90, 83, 74, 63, 50, 44, 38, 32, 24),
    (0.01, 0.03, 0.06, 0.09, 0.11, 0.11, 0.09, 0.08, 0.07, 0.06, 0.04),
    strict=True,
)

UNFOLD = {
    "SITE_TITLE": "Reins admin",
    "SITE_HEADER": "Reins admin",
    "SITE_SYMBOL": "shield_person",
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/logo.svg"}],
    "COLORS": {"primary": {weight: f"oklch({light}% {chroma} 175)" for weight, light, chroma in _GREENS}},
    "SHOW_VIEW_ON_SITE": False,
    "DASHBOARD_CALLBACK": "runs.overview.add_figures",
    "ENVIRONMENT": "tenants.support.admin.visits.banner",
    "SIDEBAR": {"navigation": "tenants.support.admin.navigation.sidebar"},
}
