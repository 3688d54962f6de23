from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from runs.recovery import views
from runs.recovery.api import DeadLetters, HeldRuns
from tenants.api.base import routes
from tenants.roles import Permission

pages = [
    path("recovery", views.Held.as_view(), name="recovery"),
    path("recovery/dead-letters", views.DeadLetters.as_view(), name="recovery-dead-letters"),
]
api = routes(held_runs=HeldRuns, dead_letters=DeadLetters)
menu.add(menu.Entry("work", 50, _("Recovery"), "recovery", "lifebuoy", Permission.RECOVER_RUNS))
