from django.urls import URLPattern, URLResolver, path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from runs.api import Runs
from runs.approvals import views as approvals
from runs.approvals.api import Approvals
from runs.live.consumers import ApprovalsReader, RunReader
from runs.pages import views
from runs.pages.chat import Chat
from runs.pages.home import Home
from runs.scopes.api import ScopeGrants
from runs.scopes.views import Scopes, Withdraw
from tenants.api.base import routes
from tenants.roles import Permission

pages: list[URLPattern | URLResolver] = [
    path("", Home.as_view(), name="home"),
    path("agents/<uuid:pk>/chat", Chat.as_view(), name="chat"),
    path("runs", views.RunList.as_view(), name="runs"),
    path("runs/<uuid:pk>", views.RunPage.as_view(), name="run"),
    path("runs/<uuid:pk>/cancel", views.Cancel.as_view(), name="run-cancel"),
    path("runs/<uuid:pk>/pause", views.Pause.as_view(), name="run-pause"),
    path("runs/<uuid:pk>/resume", views.Resume.as_view(), name="run-resume"),
    path("approvals", approvals.Queue.as_view(), name="approvals"),
    path("approvals/<uuid:pk>/decide", approvals.Decide.as_view(), name="approval-decide"),
    path("approvals/notices", approvals.ChooseNotices.as_view(), name="approval-notices"),
    path("approvals/<uuid:pk>", approvals.ApprovalPage.as_view(), name="approval"),
    path("approvals/<uuid:pk>/edit", approvals.Edit.as_view(), name="approval-edit"),
    path("approvals/<uuid:pk>/claim", approvals.Claim.as_view(), name="approval-claim"),
    path("approvals/<uuid:pk>/release", approvals.Release.as_view(), name="approval-release"),
    path("approvals/<uuid:pk>/reassign", approvals.Reassign.as_view(), name="approval-reassign"),
    path("scopes", Scopes.as_view(), name="scopes"),
    path("scopes/<uuid:pk>/withdraw", Withdraw.as_view(), name="scope-withdraw"),
]
api = routes(runs=Runs, approvals=Approvals, scope_grants=ScopeGrants)
sockets: list[URLPattern] = [
    path("live/runs/<uuid:pk>", RunReader.as_asgi()),  # type: ignore[no-untyped-call]
    path("live/approvals", ApprovalsReader.as_asgi()),  # type: ignore[no-untyped-call]
]

menu.add(
    menu.Entry("work", 10, _("Home"), "home", "home"),
    menu.Entry("work", 30, _("Runs"), "runs", "activity"),
    menu.Entry("work", 40, _("Approvals"), "approvals", "user-check"),
    menu.Entry("settings", 30, _("Tool scopes"), "scopes", "shield-lock", Permission.VIEW_MEMBERS),
)
