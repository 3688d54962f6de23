"""Whether each llm node's models suit it."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from agents.models import AgentVersion
from agents.nodes import LlmNode, walk
from reins.core.classification import rank
from reins.core.errors import Problem


def model_obstacles(version: AgentVersion) -> Iterator[Problem]:
    manifest = manifest_of(version.tenant_id, version.pk)
    agent = manifest.spec
    for path, _name, node in walk(manifest.flow.nodes):
        if not isinstance(node, LlmNode):
            continue
        prefix = f"{path}." if agent.flow else ""
        for place, reference in enumerate(agent.route(node)):
            model, field = manifest.models[reference].spec, prefix + ("fallbacks" if place else "model")
            names = {"model": reference, "purpose": model.purpose, "allowed": model.classification}
            if model.purpose != "chat":
                yield Problem(field, _("The `purpose` of %(model)s is %(purpose)s, so it cannot chat.") % names)
            if not place and agent.cache_seconds(node) and model.temperature != 0:
                message = _("Only deterministic answers are cached. Give %(model)s `temperature: 0`.")
                yield Problem(prefix + "cache_s", message % names)
            for tool in node.tools:
                level = manifest.tools[tool].spec.classification
                if rank(level) > rank(model.classification):
                    message = _(
                        "%(tool)s handles %(level)s data, and %(model)s may receive only %(allowed)s. Choose another "
                        "model, or have an owner raise its `classification`."
                    )
                    yield Problem(field, message % (names | {"tool": tool, "level": level}))
