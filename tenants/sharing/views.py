from typing import Any

import django_tables2
from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from reins.core import tables
from tenants import grants
from tenants.models import Group, Project
from tenants.pages import ActionPage, FormPage, ListPage
from tenants.roles import Permission
from tenants.sharing import access, actions

P = Permission
_WATCH = (P.VIEW_AGENT, P.VIEW_RUNS, P.VIEW_TOOL, P.VIEW_KNOWLEDGE)
_BUILD = (*_WATCH, P.USE_AGENT, P.READ_PROMPT, P.TEST_AGENT, P.REPLAY_RUNS, P.EDIT_AGENT, P.EDIT_TOOL, P.EDIT_KNOWLEDGE)
PRESETS = [(_("Use"), (P.USE_AGENT,)), (_("Watch"), _WATCH), (_("Build"), _BUILD), (_("Build and release"), tuple(P))]
COLUMNS = {
    P.USE_AGENT: _("Use"),
    P.VIEW_AGENT: _("See agent"),
    P.VIEW_RUNS: _("See runs"),
    P.READ_PROMPT: _("Read prompt"),
    P.TEST_AGENT: _("Test"),
    P.REPLAY_RUNS: _("Replay"),
    P.EDIT_AGENT: _("Edit agent"),
    P.RELEASE_AGENT: _("Release"),
    P.DECIDE_CALLS: _("Decide calls"),
    P.RECOVER_RUNS: _("Recover runs"),
    P.VIEW_TOOL: _("See tool"),
    P.EDIT_TOOL: _("Edit tool"),
    P.APPROVE_TOOLS: _("Approve"),
    P.DISABLE: _("Disable"),
}


def _presets(obj: Any) -> list[tuple[Any, str]]:
    """Those that mean something for this kind of object, each once."""
    found: dict[str, Any] = {}
    for label, permissions in PRESETS:
        found.setdefault(" ".join(each for each in obj.grantable if each in permissions), label)
    return [(label, permissions) for permissions, label in found.items() if permissions]


class ShareForm(forms.Form):
    holder = forms.ChoiceField(label=_("Member or group"))
    permissions = forms.MultipleChoiceField(choices=Permission.choices, required=False)


class Access(FormPage):
    template_name = "tenants/access.html"
    form_class = ShareForm

    def _handle(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        model = grants.shareables().get(kwargs["kind"])
        if model is None:
            raise Http404
        self.object = self.find(model.objects.all(), kwargs["pk"])
        self.may_share = self.actor.can(model.share_permission, self.object)
        if request.method != "GET":
            self.actor.require(model.share_permission, self.object)
        return super()._handle(request, *args, **kwargs)

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        groups = list(Group.objects.visible_to(self.actor).order_by("-is_everyone", "name"))
        members = list(access.audience(self.object, self.actor).order_by("name"))
        self.holders: dict[str, grants.Holder] = {str(each.pk): each for each in groups}
        self.holders |= {str(each.pk): each for each in members}
        form.fields["holder"].choices = [
            ("", ""),
            (_("Groups"), [(each.pk, each.name) for each in groups]),
            (_("People"), [(each.pk, f"{each.name} ({each.user.email})") for each in members if not each.is_service]),
            (_("Service accounts"), [(each.pk, each.name) for each in members if each.is_service]),
        ]
        return form

    def save(self, form: Any) -> HttpResponse:
        holder = self.holders[form.cleaned_data["holder"]]
        actions.share(self.object, holder, form.cleaned_data["permissions"], actor=self.actor)
        messages.success(self.request, _("Changed what is shared with %(name)s.") % {"name": holder})
        return redirect(self.request.path)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        obj, query = self.object, self.request.GET.get("q", "").replace("\0", "")
        members = access.audience(obj, self.actor).filter(Q(name__icontains=query) | Q(user__email__icontains=query))
        explained = [each for each in access.to_object(obj, list(members.order_by("name"))) if each.reasons]
        page = Paginator(explained, 100).get_page(self.request.GET.get("page"))
        columns = access.permissions_on(obj)
        sees_all = self.may_share or self.actor.can(P.VIEW_MEMBERS)
        return super().get_context_data(
            kind=self.kwargs["kind"],
            may_share=self.may_share,
            sees_all=sees_all,
            shares=access.shares(grants.on(obj)) if sees_all else (),
            columns=[(COLUMNS.get(each, each.label), each.label) for each in columns],
            rows=[(each, [each.reasons.get(column) for column in columns]) for each in page],
            page=page,
            query=query,
            presets=_presets(obj),
            choices=[(each, self.actor.can(each, obj)) for each in obj.grantable],
            **kwargs,
        )


class ProjectTable(tables.Table):
    name = django_tables2.Column(_("Project"), linkify=True)
    description = django_tables2.Column(_("Description"))
    created_at = tables.TimeColumn(_("Created"))


class ProjectList(ListPage):
    queryset = Project.objects.order_by("name")
    table_class = ProjectTable
    template_name = "tenants/projects.html"


class ProjectForm(forms.Form):
    name = forms.CharField(
        label=_("Name"), max_length=64, help_text=_("Agents and tools join it with `project: NAME`.")
    )
    description = forms.CharField(label=_("Description"), max_length=500, required=False)


class ProjectPage(FormPage):
    queryset = Project.objects.all()
    form_class = ProjectForm
    template_name = "tenants/project.html"

    def get_initial(self) -> dict[str, Any]:
        return {"name": self.object.name, "description": self.object.description}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        contents = [
            (kind, each)
            for kind, model in grants.shareables().items()
            if hasattr(model, "project")
            for each in model.objects.visible_to(self.actor).filter(project=self.object).order_by("name")
        ]
        return super().get_context_data(contents=contents, **kwargs)

    def save(self, form: Any) -> HttpResponse:
        # A copy, so that a refused name does not show in the heading.
        project = Project.objects.get(pk=self.object.pk)
        return redirect(actions.save_project(**form.cleaned_data, project=project, actor=self.actor))


class NewProject(FormPage):
    permission = P.MANAGE_MEMBERS
    form_class = ProjectForm
    template_name = "tenants/project_new.html"

    def save(self, form: Any) -> HttpResponse:
        return redirect(actions.save_project(**form.cleaned_data, actor=self.actor))


class DeleteProject(ActionPage):
    queryset = Project.objects.all()

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        actions.delete_project(self.object, actor=self.actor)
        messages.success(request, _("Deleted %(name)s.") % {"name": self.object})
        return redirect("projects")
