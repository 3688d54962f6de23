from typing import Any

from reins.core.errors import Invalid
from tenants.acting import action
from tenants.actors import Actor
from tenants.resources.actions import Saved, read, save_version
from tenants.roles import Permission
from tools.llm import gateway
from tools.llm.models import LanguageModel, ModelVersion
from tools.llm.shared import require_own


@action
def save_model(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Saved:
    if not actor.can(Permission.EDIT_AGENT):
        actor.require(Permission.MANAGE_MODELS)
    header, spec = read(document, ModelVersion)
    require_own(header.name, spec)
    if problems := gateway.check(spec):
        raise Invalid(*problems)
    return save_version(LanguageModel, header, spec, based_on=based_on, actor=actor)
