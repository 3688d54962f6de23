from collections.abc import Iterator
from typing import Any

import re2
from django.utils.translation import gettext as _

from reins.core.errors import Invalid, Problem
from tenants.acting import action
from tenants.actors import Actor
from tenants.models import Group
from tenants.resources.actions import Saved, read, save_version
from tools.guardrails.checks import Guarded, phrase_words, rules_of
from tools.guardrails.models import Guardrail, GuardrailVersion
from tools.guardrails.spec import GuardrailSpec, Judge, Stage, Topic
from tools.guardrails.verdicts import Verdict, examine
from tools.llm.models import ModelVersion

LONGEST_TRIAL = 100_000


def _faults(spec: GuardrailSpec) -> Iterator[Problem]:
    if spec.group and not Group.objects.filter(name__iexact=spec.group).exists():
        yield Problem("group", _("There is no group named %(name)s.") % {"name": spec.group})
    for index, rule in enumerate(rules_of("", spec)):
        topic = rule.check if isinstance(rule.check, Topic) else None
        field = f"checks[{index}].{'phrases' if topic else 'pattern'}"
        if topic and not all(map(phrase_words, topic.phrases)):
            yield Problem(field, _("Each phrase needs a letter or a digit."))
            continue
        try:
            rule.pattern  # noqa: B018
        except re2.error as error:
            message = _("This is not usable (%(cause)s). Patterns are RE2's, with no look-around or back-references.")
            yield Problem(field, message % {"cause": error.args[0].decode(errors="replace")})


@action
def save_guardrail(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Saved:
    actor.require(Guardrail.edit_permission)
    header, spec = read(document, GuardrailVersion)
    problems, pins = list(_faults(spec)), []
    for index, check in enumerate(spec.checks):
        if not isinstance(check, Judge):
            continue
        model = ModelVersion.find(ModelVersion.objects.all(), check.model)
        if model is None or model.spec.purpose != "chat":
            message = _("There is no chat model %(name)s.") % {"name": check.model}
            problems.append(Problem(f"checks[{index}].model", message))
        else:
            check.model = str(model)
            pins.append(model)
    if problems:
        raise Invalid(*problems)
    return save_version(Guardrail, header, spec, pins=pins, based_on=based_on, actor=actor)


def try_out(version: GuardrailVersion, stage: Stage, text: str, prompt: str = "") -> tuple[Verdict, list[int]]:
    """Stores nothing and calls no model. The numbers are those of the judges, which only a run asks."""
    rules = [rule for rule in rules_of(str(version), version.spec) if stage in rule.check.at]
    return examine(rules, text, Guarded((prompt,))), [rule.number for rule in rules if isinstance(rule.check, Judge)]
