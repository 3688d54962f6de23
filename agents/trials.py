"""Trying a tool's version on chosen agents. Each gets a new version that pins it: no pin is ever overridden."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import actions
from agents.models import AgentVersion, Deployment, ToolTrial
from agents.pinning import REFERRING, _holders
from reins.core.errors import Invalid
from reins.core.specs import parse, plain
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.resources.actions import Saved
from tenants.resources.tables import newest
from tenants.resources.views import whole_document
from tenants.roles import Permission
from tools.registry.models import ToolVersion

DEFAULT_HOURS = 48
MOST_HOURS = 90 * 24


def repin(version: AgentVersion, change: Callable[[type, str], str], actor: Actor) -> Saved:
    """Save the agent's next version, with each reference to a kind of thing as `change` gives it."""
    spec = parse(version.document, version.spec_type)
    for _path, holder in _holders(spec):
        for field, kind in REFERRING.items():
            if value := getattr(holder, field, None):
                many = isinstance(value, list)
                setattr(holder, field, [change(kind, each) for each in value] if many else change(kind, value))
    return actions.save_agent(whole_document(version, plain(spec)), based_on=version.number, actor=actor)


def candidates(tool_version: ToolVersion, actor: Actor) -> QuerySet[AgentVersion]:
    """The agents' newest versions that pin another version of the same tool."""
    others = list(tool_version.resource.versions.exclude(pk=tool_version.pk).values_list("pk", flat=True))
    return newest(AgentVersion.objects.visible_to(actor).filter(pinned__overlap=others))


@action
def start_trial(
    tool_version: ToolVersion, agents: Sequence[str], *, hours: int = DEFAULT_HOURS, environment: str = "", actor: Actor
) -> ToolTrial:
    """With an `environment`, the new versions are deployed there."""
    tool = tool_version.resource
    found = {each.resource.name: each for each in candidates(tool_version, actor).filter(resource__name__in=agents)}
    if not found or set(agents) - set(found):
        actor.require(Permission.EDIT_AGENT)
        message = _("Choose agents whose newest version uses another version of %(tool)s.")
        raise Invalid.at("agents", message % {"tool": tool})
    replaced, saved = set(), []

    def change(kind: type, reference: str) -> str:
        if kind is not ToolVersion or reference.partition("@")[0] != tool.name:
            return reference
        replaced.add(reference)
        return str(tool_version)

    for version in found.values():
        saved.append(repin(version, change, actor).version)
    for each in saved if environment else ():
        actions.deploy(each, environment, actor=actor)  # type: ignore[arg-type]
    trial = ToolTrial.objects.create(
        tool_version=tool_version,
        replaced=sorted(replaced - {str(tool_version)}),
        agent_versions=[each.pk for each in saved],
        ends_at=timezone.now() + timedelta(hours=hours),
        author=actor.member,
    )
    record(actor, "tool.trial_started", tool_version, agents=[str(each) for each in saved], hours=hours)
    return trial


def supply_agents(versions: Sequence[ToolVersion], actor: Actor) -> None:
    later = AgentVersion.objects.filter(resource=OuterRef("resource"), number__gt=OuterRef("number"))
    current = ~Exists(later) | Q(pk__in=Deployment.objects.values("version"))
    bound = AgentVersion.objects.visible_to(actor).filter(current, pinned__overlap=[each.pk for each in versions])
    names = defaultdict(set)
    for name, pinned in bound.values_list("resource__name", "pinned"):
        for pin in pinned:
            names[pin].add(name)
    for version in versions:
        version.usage.agents = sorted(names[version.pk])
