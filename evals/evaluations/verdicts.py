"""Whether an evaluation counts now."""

from django.utils.translation import gettext as _

from agents.models import AgentVersion
from evals.evaluations.models import Evaluation
from evals.gates.resolving import resolve
from tenants.models import Environment


def baseline_for(version: AgentVersion) -> AgentVersion | None:
    """The version that is live in prod, unless that is this one."""
    live = AgentVersion.objects.filter(resource=version.resource_id, deployments__environment=Environment.PROD)
    return live.exclude(pk=version.pk).select_related("resource").first()


def passed_for(version: AgentVersion) -> Evaluation | None:
    """The latest verdict for this manifest, gate, datasets and live version, if it is a pass."""
    resolved = resolve(version)
    same = Evaluation.objects.filter(version=version, manifest_hash=version.hash, gate_hash=resolved.hash)
    if not version.deployments.filter(environment=Environment.PROD).exists():
        same = same.filter(baseline=baseline_for(version))
    latest = same.filter(error="").exclude(status=Evaluation.Status.RUNNING).order_by("-id").first()
    return latest if latest and latest.status == Evaluation.Status.PASSED and not resolved.obstacles else None


def why_outdated(evaluation: Evaluation) -> str:
    """Why a pass no longer counts, if so."""
    version = evaluation.version
    if evaluation.status != Evaluation.Status.PASSED or passed_for(version):
        return ""
    if resolve(version).hash != evaluation.gate_hash:
        return _("The gate or one of its datasets has changed since.")
    if baseline_for(version) != evaluation.baseline:
        return _("Another version has gone live since.")
    return _("A later evaluation of this version failed.")
