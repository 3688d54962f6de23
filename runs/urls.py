from django.urls import URLPattern, URLResolver, path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from runs.api import Approvals, Runs
from runs.approvals.views import Decide, Queue
from runs.live.consumers import ApprovalsReader, RunReader
from runs.pages import views
from runs.pages.chat import Chat
from runs.pages.home import Home
from tenants.api.base import routes

pages: list[URLPattern | URLResolver] = [
    path("", Home.as_view(), name="home"),
    path("agents/<uuid:pk>/chat", Chat.as_view(), name="chat"),
    path("runs", views.RunList.as_view(), name="runs"),
    path("runs/<uuid:pk>", views.RunPage.as_view(), name="run"),
    path("runs/<uuid:pk>/cancel", views.Cancel.as_view(), name="run-cancel"),
    path("runs/<uuid:pk>/pause", views.Pause.as_view(), name="run-pause"),
    path("runs/<uuid:pk>/resume", views.Resume.as_view(), name="run-resume"),
    path("approvals", Queue.as_view(), name="approvals"),
    path("approvals/<uuid:pk>/decide", Decide.as_view(), name="approval-decide"),
]
api = routes(runs=Runs, approvals=Approvals)
sockets: list[URLPattern] = [
    path("live/runs/<uuid:pk>", RunReader.as_asgi()),  # type: ignore[no-untyped-call]
    path("live/approvals", ApprovalsReader.as_asgi()),  # type: ignore[no-untyped-call]
]

menu.add(
    menu.Entry("work", 10, _("Home"), "home", "home"),
    menu.Entry("work", 30, _("Runs"), "runs", "activity"),
    menu.Entry("work", 40, _("Approvals"), "approvals", "user-check"),
)
