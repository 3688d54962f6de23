"""Saving versions, one at a time or from a file of documents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

from django.db import transaction
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Invalid, Problem
from reins.core.specs import Name, Spec, canonical, content_hash, parse, plain
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Project
from tenants.resources.models import Resource, Version
from tenants.roles import Permission

MAX_DOCUMENTS = 5000
MAX_DOCUMENT_BYTES = 1_000_000


Result = Literal["created", "updated", "unchanged"]


@dataclass(frozen=True)
class Saved:
    version: Version
    result: Result

    @property
    def resource(self) -> Any:
        return self.version.resource


@dataclass(frozen=True)
class Configured:
    """Of a kind that is changed in place and keeps a history. The resource has a `kind` and a `name`."""

    resource: Any
    result: Result
    version: Any = None


class Save(Protocol):
    def __call__(self, document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Any:
        """Answers `Saved` or `Configured`."""


@dataclass(frozen=True)
class Kind:
    save: Save
    order: int  # a kind is applied after those that it refers to
    advice: Callable[[Any], list[Problem]] | None = None  # what could be better in a spec, though nothing is wrong


KINDS: dict[str, Kind] = {}  # each app's `kinds` module adds its own


class Header(Spec):
    name: Name
    project: str | None = None


def read(
    document: dict[str, Any], version_type: type[Version], most_bytes: int = MAX_DOCUMENT_BYTES
) -> tuple[Header, Any]:
    """Split a document into what names the resource and what each version fixes."""
    if len(canonical(document)) > most_bytes:
        raise Invalid.at("", _("A document may be at most %(most)d MB.") % {"most": most_bytes // 1_000_000})
    body = {key: value for key, value in document.items() if key != "kind"}
    header = {key: body.pop(key) for key in Header.__struct_fields__ if key in body}
    return parse(header, Header), parse(body, version_type.spec_type)


def _project(model: type[Resource], name: str | None) -> Project | None:
    if not name:
        return None
    if not hasattr(model, "project"):
        raise Invalid.at("project", _("There is no such field."))
    project = Project.objects.filter(name=name).first()
    if project is None:
        raise Invalid.at("project", _("There is no project named %(name)s.") % {"name": name})
    return project


def _move(resource: Any, project: Project | None, actor: Actor) -> None:
    """A project brings its grants with it, so moving takes the right to edit in both places."""
    actor.require(resource.edit_permission, resource)
    actor.require(resource.edit_permission, project)
    before, after = str(resource.project or ""), str(project or "")
    resource.project = project
    resource.save(update_fields=["project"])
    record(actor, f"{resource.kind.lower()}.moved", resource, before={"project": before}, after={"project": after})
    epochs.advance()


def require_editor(model: type[Resource], name: object, project: object, actor: Actor) -> None:
    """Refuse before validating, whose messages would tell an outsider what exists."""
    place = model.objects.filter(name=str(name)).first() or Project.objects.filter(name=str(project)).first()
    actor.require(model.edit_permission, place)


def save_version(
    model: type[Resource],
    header: Header,
    spec: Spec,
    *,
    pins: Sequence[Version] = (),
    based_on: int | None = None,
    actor: Actor,
    **fields: Any,
) -> Saved:
    """`pins` are the versions that the spec refers to. The hash covers their content too."""
    project = _project(model, header.project)
    resource, created = model.objects.select_for_update(no_key=True).get_or_create(
        name=header.name, defaults={"project": project} if project else {}
    )
    moved = header.project is not None and project != getattr(resource, "project", None)
    if moved:
        _move(resource, project, actor)
    document = plain(spec)
    hashed = content_hash([document, sorted(pin.hash for pin in pins)])
    parent = resource.newest
    if parent and parent.hash == hashed:
        # Whoever keeps an unchanged model in their file need not be allowed to edit models.
        if not actor.can(model.edit_permission, resource):
            actor.require(model.view_permission or Permission.VIEW_AUDIT, resource)
        return Saved(parent, "updated" if moved else "unchanged")
    actor.require(model.edit_permission, project if created else resource)
    if based_on is not None and based_on != (parent.number if parent else 0):
        raise Conflict(_("%(version)s was saved meanwhile. Look at it before you replace it.") % {"version": parent})
    number = parent.number + 1 if parent else 1
    version = resource.versions.create(
        number=number, document=document, hash=hashed, parent=parent, author=actor.member, **fields
    )
    resource.newest = version
    before = parent and {"version": parent.number, "hash": parent.hash}
    record(actor, f"{model.kind.lower()}.saved", version, before=before, after={"version": number, "hash": hashed})
    return Saved(version, "created" if created else "updated")


def _kind_of(document: object) -> Kind:
    if not isinstance(document, dict):
        raise Invalid.at("", _("A document is a mapping with a `kind` and a `name`."))
    kind = KINDS.get(str(document.get("kind")))
    if kind is None:
        raise Invalid.at("kind", _("This must be one of %(kinds)s.") % {"kinds": ", ".join(sorted(KINDS))})
    return kind


def _label(index: int, document: object) -> str:
    named = [str(document[key])[:64] for key in ("kind", "name") if isinstance(document, dict) and key in document]
    return f"document {index + 1}" + (f" ({' '.join(named)})" if named else "")


@action
def apply(documents: Sequence[Any], *, dry_run: bool = False, actor: Actor) -> list[Saved | Configured]:
    """All or none, with the problems of every document. A dry run is the real thing, rolled back."""
    if not 0 < len(documents) <= MAX_DOCUMENTS:
        raise Invalid.at("", _("Send between 1 and %(most)d YAML documents.") % {"most": MAX_DOCUMENTS})
    problems: dict[int, Sequence[Problem]] = {}
    kinds: dict[int, Kind] = {}
    first: dict[str, int] = {}
    for index, document in enumerate(documents):
        try:
            kind = _kind_of(document)
            twin = first.setdefault(f"{document['kind']} {document.get('name', index)}", index)
            if twin != index:
                raise Invalid.at("name", _("Document %(number)d already has this name.") % {"number": twin + 1})
            kinds[index] = kind
        except Invalid as error:
            problems[index] = error.problems
    saved = {}
    # One order for everyone, so that two files applied at once cannot deadlock.
    for index in sorted(kinds, key=lambda index: (kinds[index].order, str(documents[index].get("name")))):
        try:
            saved[index] = kinds[index].save(documents[index], actor=actor)
        except Invalid as error:
            problems[index] = error.problems
    if problems:
        found = [replace(each, document=_label(i, documents[i])) for i in sorted(problems) for each in problems[i]]
        raise Invalid(*found[:100])
    transaction.set_rollback(dry_run)
    return [saved[index] for index in sorted(saved)]
