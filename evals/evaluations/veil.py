"""Keeps a prompt from readers who may not see it, when an answer, a call or a case repeats it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from agents.models import AgentVersion
from agents.nodes import LlmNode
from evals.evaluations.models import Evaluation
from reins.core.masking import mask
from tenants.actors import Actor
from tenants.roles import Permission

SHORTEST = 20  # characters in a row that count as a passage


@lru_cache(maxsize=16)
def _passages(tenant_id: UUID, version_id: UUID) -> frozenset[str]:
    nodes = manifest_of(tenant_id, version_id).nodes.values()
    prompts = [mask(node.prompt) for node in nodes if isinstance(node, LlmNode)]
    return frozenset(text[at : at + SHORTEST].lower() for text in prompts for at in range(len(text) - SHORTEST + 1))


def _called(tenant_id: UUID, version_id: UUID) -> Iterator[UUID]:
    pending = [version_id]
    for each in pending:
        pending += set(manifest_of(tenant_id, each).agents.values()) - set(pending)
        yield each


class Veil:
    def __init__(self, evaluation: Evaluation, actor: Actor) -> None:
        tenant_id, ends = evaluation.tenant_id, filter(None, (evaluation.version_id, evaluation.baseline_id))
        involved = AgentVersion.objects.filter(pk__in=[each for end in ends for each in _called(tenant_id, end)])
        hidden = involved.exclude(actor.may(Permission.READ_PROMPT, Permission.EDIT_AGENT, path="resource__"))
        self._hidden = frozenset[str]().union(*(_passages(tenant_id, pk) for pk in hidden.values_list("pk", flat=True)))

    def _text(self, text: str) -> str:
        covered = bytearray(len(text))
        for at in range(len(text) - SHORTEST + 1):
            if text[at : at + SHORTEST].lower() in self._hidden:
                covered[at : at + SHORTEST] = b"\1" * SHORTEST
        stretches = groupby(zip(text, covered, strict=True), key=lambda pair: pair[1])
        return "".join(
            _("[from the prompt]") if hidden else "".join(pair[0] for pair in pairs) for hidden, pairs in stretches
        )

    def __call__(self, value: Any) -> Any:
        if not self._hidden:
            return value
        if isinstance(value, dict):
            return {key: self(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self(each) for each in value]
        return self._text(value) if isinstance(value, str) else value
