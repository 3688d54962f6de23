"""`faults` keep a document from being saved. `obstacles` keep a saved version from being deployed, and can pass."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.flow_checks import FlowChecks
from agents.models import AgentVersion
from agents.spec import AgentSpec
from reins.core.errors import Problem
from reins.core.specs import schema_problems
from tenants.models import Member
from tools.llm.models import ModelVersion
from tools.llm.pricing import price_of
from tools.registry.models import ToolVersion


def faults(spec: AgentSpec) -> Iterator[Problem]:
    if problems := schema_problems(spec.input, "input", must_be_object=True):
        yield from problems
        return
    if spec.flow:
        yield from schema_problems(spec.output, "output", must_be_object=True)
        for name in ("prompt", "tools"):
            if getattr(spec, name):
                yield Problem(name, _("With a `flow`, this belongs on its llm nodes."))
    yield from FlowChecks(spec).problems()


def obstacles(version: AgentVersion, environment: str | None, member: Member | None) -> Iterator[Problem]:
    for tool in ToolVersion.objects.filter(pk__in=version.pinned).select_related("resource").order_by("id"):
        if reason := tool.obstacle(environment, member):
            yield Problem("tools", reason)
    for model in ModelVersion.objects.filter(pk__in=version.pinned).select_related("resource"):
        if price_of(model.spec) is None and version.spec.budget.run_tokens is None:
            message = _(
                "%(model)s has no known price, so the budget could not stop it. Give the model a `price` "
                "(0 for a local one), or the agent a `budget.run_tokens`."
            )
            yield Problem("model", message % {"model": model})
