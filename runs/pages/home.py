from typing import Any

from django.db.models import Count, Q, Sum
from django.utils import timezone

from agents.models import Agent, Deployment, permission_to_run
from reins.core.db.fields import first_id_at
from runs.approvals.cards import APPROVALS
from runs.models import Approval, Run, Status
from runs.pages.tables import RUNS, RunTable
from runs.rehearsals.models import rehearsed
from tenants.budgets import usage
from tenants.models import Environment, Member
from tenants.pages import TemplatePage
from tenants.roles import Permission
from tools.registry.models import ToolVersion

MOST_TASKS = 5  # of each kind
MOST_AGENTS = 8
MOST_RUNS = 8


class Home(TemplatePage):
    template_name = "runs/home.html"

    def _others(self, path: str) -> Q:
        """Leaves out the actor's own requests, unless they are alone and so may decide them."""
        member = self.actor.member
        if member is None or self.actor.is_alone:
            return ~Q(pk__in=())
        own = Member.objects.filter(Q(pk=member.pk) | Q(keyholders__contains=[member.pk]))
        return ~Q(**{f"{path}__in": own})

    def _tasks(self) -> dict[str, Any]:
        actor = self.actor
        calls = APPROVALS.filter(status=Approval.Status.PENDING).addressed_to(actor).exclude(endorsed_by=actor.member)
        calls = calls.filter(Q(confirm=Approval.Confirm.REQUESTER) | self._others("run__requester"))
        tools, held = ToolVersion.objects.none(), RUNS.none()
        if actor.can(Permission.APPROVE_TOOLS):
            pending = ToolVersion.objects.visible_to(actor).filter(status=ToolVersion.Status.PENDING)
            tools = pending.filter(self._others("author")).select_related("resource", "author")
        if actor.can(Permission.RECOVER_RUNS):
            held = RUNS.visible_to(actor).filter(status=Status.WAITING_USER).exclude(error="")
        return {
            "calls": list(calls.order_by("id")[:MOST_TASKS]),
            "tool_versions": list(tools.order_by("-id")[:MOST_TASKS]),
            "held": list(held[:MOST_TASKS]),
        }

    def _agents(self) -> list[tuple[Agent, str]]:
        """Those that the actor can talk to, oldest first, each with its description."""
        usable = Q(pk__in=())
        for environment in Environment.values:
            usable |= Q(environment=environment) & self.actor.may(permission_to_run(environment), path="agent__")
        deployments = Deployment.objects.filter(usable).select_related("agent", "version")
        firsts = deployments.order_by("agent_id", "environment").distinct("agent_id")[:MOST_AGENTS]
        return [(each.agent, each.version.spec.description) for each in firsts]

    def _today(self) -> dict[str, Any]:
        midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
        # Ids begin with their time, and unlike `created_at` they have an index.
        runs = Run.objects.visible_to(self.actor).filter(pk__gte=first_id_at(midnight))
        failed = Q(status__in=(Status.FAILED, Status.BUDGET_EXHAUSTED))
        # A run's cost includes that of the agents that it called.
        real = runs.filter(parent=None).exclude(rehearsed())
        return real.aggregate(runs=Count("pk"), failed=Count("pk", filter=failed), spent=Sum("cost_usd", default=0))

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        recent = list(RUNS.visible_to(self.actor).exclude(rehearsed())[:MOST_RUNS])
        table = RunTable(recent, exclude=("environment", "took")) if recent else None
        near = usage.near() if self.actor.can(Permission.VIEW_RUNS) else []
        return super().get_context_data(
            agents=self._agents(), table=table, today=self._today(), near=near, **self._tasks()
        )
