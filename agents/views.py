from typing import Any

from django.contrib import messages
from django.db.models import Max, Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from agents import actions, trials, validation, write_grants
from agents.forms import AgentForm, DeployForm
from agents.models import Agent, AgentVersion, Deployment
from agents.tables import AgentFilter, AgentTable, VersionTable
from agents.templatetags.agent_pages import can_inspect
from reins.core.documents import dump_yaml
from reins.core.errors import Invalid, NotReady
from tenants.actors import Actor
from tenants.models import Environment
from tenants.pages import ActionPage, ListPage, TemplatePage
from tenants.resources.forms import VersionForm
from tenants.resources.views import EditorPage, YamlPage, may_create, whole_document
from tenants.roles import Permission
from tools.llm.models import LanguageModel, ModelVersion
from tools.registry import switches
from tools.registry.models import ToolVersion

EXAMPLE = """\
kind: Agent
name: assistant
description: Answers questions about our products.
model: default       # a bare name is pinned to its newest version
prompt: |
  You are a careful assistant. Say so when you do not know.
tools: []            # such as [lookup_order, refund_order@2]
max_turns: 8
budget: {run_usd: 0.25}
"""


def _obstacles(version: AgentVersion, actor: Actor) -> list[str]:
    return [problem.message for problem in validation.obstacles(version, Environment.DEV, actor.member)]


class AgentList(ListPage):
    queryset = (
        Agent.objects.select_related("project")
        .prefetch_related(Prefetch("deployments", Deployment.objects.select_related("version")))
        .prefetch_related(Prefetch("versions", AgentVersion.objects.order_by("-number")[:1], to_attr="latest"))
        .order_by("name")
    )
    table_class = AgentTable
    filterset_class = AgentFilter
    template_name = "agents/agents.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(
            may_create=may_create(self.actor, Permission.EDIT_AGENT), has_model=LanguageModel.objects.exists()
        )
        for row in context["table"].paginated_rows:
            agent = row.record
            agent.places, agent.shown = list(agent.deployments.all()), agent.latest[0]
            if not can_inspect(self.actor, agent):
                agent.places = [each for each in agent.places if Environment(each.environment).needs_release]
                agent.shown = min(agent.places, key=lambda each: each.environment != Environment.PROD).version
        return context


class InspectingPage(TemplatePage):
    queryset = Agent.objects.select_related("project")

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not can_inspect(self.actor, self.object):
            return redirect("chat", self.object.pk)
        return super().get(request, *args, **kwargs)


class Overview(InspectingPage):
    template_name = "agents/overview.html"

    def pins(self, versions: QuerySet[Any]) -> list[Any]:
        pinned = versions.visible_to(self.actor).filter(pk__in=self.object.newest.pinned)  # type: ignore[attr-defined]
        latest = Max("resource__versions__number")
        return list(pinned.select_related("resource").annotate(latest=latest).order_by("resource__name"))

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        version = self.object.newest
        deployed = {each.environment: each for each in self.object.deployments.select_related("version__resource")}
        document = version.document_for(self.actor)
        models, tools = self.pins(ModelVersion.objects.all()), self.pins(ToolVersion.objects.all())
        return super().get_context_data(
            version=version,
            prompt=document.get("prompt"),
            reads_all=document == version.document,
            environments=[(each, deployed.get(each)) for each in Environment],
            models=models,
            tools=tools,
            lacking=write_grants.lacking(version),
            halt=validation.disabled(version, switches.reasons()),
            outdated=[pin for pin in models + tools if pin.latest > pin.number],
            obstacles=_obstacles(version, self.actor),
        )


class VersionList(InspectingPage, ListPage):
    table_class = VersionTable
    template_name = "agents/versions.html"

    def get_queryset(self) -> QuerySet[Any]:
        versions = AgentVersion.objects.visible_to(self.actor).filter(resource=self.object).order_by("-number")
        return versions.select_related("resource", "author").prefetch_related("deployments")


class VersionPage(TemplatePage):
    queryset = AgentVersion.objects.select_related("resource__project", "author", "parent__resource")
    template_name = "agents/version.html"

    def source(self, version: AgentVersion) -> str:
        return dump_yaml([whole_document(version, version.document_for(self.actor))])

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        version = self.object
        return super().get_context_data(**kwargs) | {
            "object": version.resource,
            "version": version,
            "source": self.source(version),
            "earlier": version.parent and self.source(version.parent),
            "withheld": version.document_for(self.actor) != version.document,
            "obstacles": _obstacles(version, self.actor),
        }


class TryingEditor(EditorPage):
    model = Agent
    queryset = Agent.objects.select_related("project")

    def save(self, form: VersionForm) -> HttpResponse:
        version: Any = self.save_version(form).version
        if "try" not in self.request.POST:
            return redirect(self.object)
        try:
            actions.deploy(version, Environment.DEV, actor=self.actor)
        except NotReady:
            messages.warning(self.request, _("It cannot be tried yet, for the reasons below."))
            return redirect(self.object)
        return redirect(reverse("chat", args=[self.object.pk], query={"environment": Environment.DEV}))


class AgentEditor(TryingEditor):
    form_class = AgentForm
    template_name = "agents/editor.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if self.object and self.object.newest.spec.flow:
            return redirect("agent-yaml", self.object.pk)
        return super().get(request, *args, **kwargs)

    def get_initial(self) -> dict[str, Any]:
        return {"model": self.request.GET["model"]} if "model" in self.request.GET else {}

    def get_form_kwargs(self) -> dict[str, Any]:
        return {**super().get_form_kwargs(), "actor": self.actor}


class AgentYaml(TryingEditor, YamlPage):
    template_name = "agents/yaml.html"
    example = EXAMPLE


class Deploy(ActionPage):
    queryset = AgentVersion.objects.select_related("resource")
    order: actions.Order | None = None

    def back(self, fallback: Any = "/") -> HttpResponse:
        return redirect(self.order.get_absolute_url()) if self.order else super().back(fallback)

    def perform(self) -> str:
        form = DeployForm(self.request.POST)
        if not form.is_valid():
            raise Invalid.at("environment", _("Choose dev, test, staging or prod."))
        environment = form.cleaned_data["environment"]
        self.order = actions.deploy(self.object, environment, actor=self.actor)
        if self.order:
            return _("The release is requested, and awaits an operator's approval.")
        return _("%(version)s is deployed to %(environment)s.") % {"version": self.object, "environment": environment}


class UpdatePins(ActionPage):
    queryset = AgentVersion.objects.select_related("resource")

    def perform(self) -> str:
        # Saving pins each bare name to its newest version.
        saved = trials.repin(self.object, lambda _kind, reference: reference.partition("@")[0], self.actor)
        return _("Saved %(version)s. Deploy it to put the update to use.") % {"version": saved.version}
