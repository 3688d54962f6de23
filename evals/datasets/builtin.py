"""The suite that fits itself to any agent."""

from agents.manifest import manifest_of
from agents.models import AgentVersion
from evals.datasets.samples import sample
from evals.datasets.spec import Case


def cases_for(version: AgentVersion) -> list[Case]:
    manifest = manifest_of(version.tenant_id, version.pk)
    return [Case(sample(manifest.input_document, "Hello. What can you help me with?"), name="normal")]
