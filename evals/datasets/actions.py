from collections.abc import Sequence
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from evals.datasets import checks
from evals.datasets.models import Dataset, DatasetVersion
from evals.datasets.spec import BUILTIN, MOST_BYTES, MOST_CASES, Case
from reins.core.errors import Conflict, Invalid
from reins.core.specs import canonical, plain
from tenants.acting import action
from tenants.actors import Actor
from tenants.resources.actions import Saved, read, save_version
from tenants.roles import Permission


@action
def save_dataset(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Saved:
    actor.require(Permission.VIEW_DATASETS)
    if isinstance(document.get("cases"), list) and len(document["cases"]) > MOST_CASES:
        raise Invalid.at("cases", _("A dataset holds at most %(most)s cases.") % {"most": f"{MOST_CASES:,}"})
    header, spec = read(document, DatasetVersion, MOST_BYTES)
    if header.name.lower() == BUILTIN:
        raise Invalid.at("name", _("This is the name of the built-in suite. Choose another."))
    if found := list(islice(checks.problems(spec.cases), 100)):
        raise Invalid(*found)
    return save_version(Dataset, header, spec, based_on=based_on, actor=actor, size=len(spec.cases))


def locked(dataset: Dataset, based_on: int | None, actor: Actor) -> DatasetVersion:
    """The newest version, which stays so until the transaction ends."""
    actor.require(Permission.EDIT_DATASETS, dataset)
    newest: DatasetVersion = Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk).newest
    if based_on not in (None, newest.number):
        raise Conflict(_("%(version)s was saved meanwhile. Look at it before you replace it.") % {"version": newest})
    return newest


def _save(newest: DatasetVersion, cases: list[Any], actor: Actor) -> Saved:
    return save_dataset({**newest.document, "name": newest.resource.name, "cases": cases}, actor=actor)


@action
def add_cases(dataset: Dataset, cases: Sequence[Case], *, replace: bool = False, actor: Actor) -> Saved:
    """A case takes the place of one with the same name, and one that is there already is not added again."""
    newest = locked(dataset, None, actor)
    return _save(newest, plain(merged([] if replace else newest.spec.cases, cases)), actor)


@action
def put_case(dataset: Dataset, number: int | None, case: Case | None, *, based_on: int | None, actor: Actor) -> Saved:
    """Replaces the case of that number, from 1. With no number it adds one, and with no case it removes one."""
    newest = locked(dataset, based_on if number else None, actor)
    cases = list(newest.document["cases"])
    if number is not None and not 1 <= number <= len(cases):
        raise Invalid.at("", _("%(version)s has no case %(number)d.") % {"version": newest, "number": number})
    index = len(cases) if number is None else number - 1
    if case is not None:
        found = list(checks.case_problems(case))
        if found:
            raise Invalid(*found)
        if case.name and any(each.get("name") == case.name for at, each in enumerate(cases) if at != index):
            raise Invalid.at("name", _("Another case has this name."))
    cases[index : index + 1] = [] if case is None else [plain(case)]
    return _save(newest, cases, actor)


def merged(old: Sequence[Case], new: Sequence[Case]) -> list[Case]:
    cases = list(old)
    places = {case.name or canonical(case): index for index, case in enumerate(old)}
    for case in new:
        index = places.get(case.name or canonical(case), len(cases))
        cases[index : index + 1] = [case]
    return cases
