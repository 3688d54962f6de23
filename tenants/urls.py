from django.urls import URLPattern, URLResolver, path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.members import api as people
from tenants.members import group_views as groups
from tenants.members import views as members
from tenants.roles import Permission
from tenants.sharing import views as sharing
from tenants.sharing.api import Projects, sharing_by_prefix

pages: list[URLPattern | URLResolver] = [
    path("members", members.MemberList.as_view(), name="members"),
    path("members/<uuid:pk>", members.MemberPage.as_view(), name="member"),
    path("members/<uuid:pk>/remove", members.RemoveMember.as_view(), name="member-remove"),
    path("members/<uuid:pk>/keys/new", members.NewKey.as_view(), name="key-new"),
    path("members/service-accounts/new", members.NewServiceAccount.as_view(), name="service-account-new"),
    path("members/invitations", members.InvitationList.as_view(), name="invitations"),
    path("members/invitations/new", members.Invite.as_view(), name="invite"),
    path("members/invitations/<uuid:pk>/revoke", members.RevokeInvitation.as_view(), name="invitation-revoke"),
    path("members/groups", groups.GroupList.as_view(), name="groups"),
    path("members/groups/new", groups.NewGroup.as_view(), name="group-new"),
    path("members/groups/<uuid:pk>", groups.GroupPage.as_view(), name="group"),
    path("members/groups/<uuid:pk>/add", groups.AddToGroup.as_view(), name="group-add"),
    path("members/groups/<uuid:pk>/remove", groups.RemoveFromGroup.as_view(), name="group-remove"),
    path("members/groups/<uuid:pk>/delete", groups.DeleteGroup.as_view(), name="group-delete"),
    path("members/rules", groups.RuleList.as_view(), name="sso-rules"),
    path("members/rules/new", groups.RulePage.as_view(), name="sso-rule-new"),
    path("members/rules/<uuid:pk>", groups.RulePage.as_view(), name="sso-rule"),
    path("members/rules/<uuid:pk>/delete", groups.DeleteRule.as_view(), name="sso-rule-delete"),
    path("keys", members.KeyList.as_view(), name="keys"),
    path("keys/<uuid:pk>/revoke", members.RevokeKey.as_view(), name="key-revoke"),
    path("projects", sharing.ProjectList.as_view(), name="projects"),
    path("projects/new", sharing.NewProject.as_view(), name="project-new"),
    path("projects/<uuid:pk>", sharing.ProjectPage.as_view(), name="project"),
    path("projects/<uuid:pk>/delete", sharing.DeleteProject.as_view(), name="project-delete"),
    path("access/<slug:kind>/<uuid:pk>", sharing.Access.as_view(), name="access"),
]
api: list[URLPattern | URLResolver] = [
    path("me", people.Me.as_view({"get": "retrieve"}), name="me"),
    *routes(
        members=people.Members,
        service_accounts=people.ServiceAccounts,
        invitations=people.Invitations,
        keys=people.Keys,
        groups=people.Groups,
        sso_rules=people.Rules,
        projects=Projects,
    ),
    *routes(**sharing_by_prefix()),
]

menu.add(
    menu.Entry("settings", 10, _("Members"), "members", "users", Permission.VIEW_MEMBERS),
    menu.Entry("settings", 20, _("Projects"), "projects", "folder", Permission.VIEW_AGENT),
)
