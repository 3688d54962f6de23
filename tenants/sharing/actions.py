from collections.abc import Collection
from typing import Any

from django.db.models import ProtectedError
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Denied, Invalid
from tenants import epochs, grants
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.members.checks import clean_name, lock_members, require_current
from tenants.models import Member, Project
from tenants.roles import Permission


@action
def share(obj: Any, holder: grants.Holder, permissions: Collection[str], *, actor: Actor) -> None:
    """Set what a member or group is granted on an agent, tool or project. With no permissions, stop sharing."""
    actor.require(obj.share_permission, obj)
    if unknown := set(permissions) - set(obj.grantable):
        names = {"permission": min(unknown), "all": ", ".join(obj.grantable)}
        raise Invalid.at("permissions", _("%(permission)s is not one of %(all)s.") % names)
    lock_members()
    if isinstance(holder, Member) and permissions:
        require_current(holder)
    held = {grant.permission for grant in grants.on(obj) if grant.holder == holder}
    before = [each for each in obj.grantable if each in held]
    after = [each for each in obj.grantable if each in permissions]
    for permission in after:
        if permission not in held and not actor.can(permission, obj):
            message = _("You cannot let others %(do)s here, because you may not yourself.") % {"do": permission.label}
            raise Denied(message, permission=permission, subject=obj)
    if before == after:
        return
    grants.replace(obj, holder, after)
    whom = {"holder": holder.name, "holder_type": holder._meta.model_name, "holder_id": holder.pk}
    change = {"before": {"permissions": before}, "after": {"permissions": after}}
    record(actor, f"{obj._meta.model_name}.shared", obj, **whom, **change)
    epochs.advance()


@action
def save_project(name: str, description: str = "", *, project: Project | None = None, actor: Actor) -> Project:
    """Creates a project, or renames the one given."""
    actor.require(Permission.MANAGE_MEMBERS)
    before = project and {"name": project.name, "description": project.description}
    project, name = project or Project(), clean_name(name, 64)
    description = description and clean_name(description, 500, "description")
    lock_members()
    if Project.objects.filter(name__iexact=name).exclude(pk=project.pk).exists():
        raise Invalid.at("name", _("A project already has this name."))
    project.name, project.description = name, description
    project.save()
    after = {"name": name, "description": description}
    record(actor, "project.changed" if before else "project.created", project, before=before, after=after)
    return project


@action
def delete_project(project: Project, *, actor: Actor) -> None:
    actor.require(Permission.MANAGE_MEMBERS)
    lock_members()
    record(actor, "project.deleted", project, before={"name": project.name, "description": project.description})
    try:
        project.delete()
    except ProtectedError as error:
        name = min(map(str, error.protected_objects))
        raise Conflict(_("%(name)s is still in this project. Move it out first.") % {"name": name}) from None
    epochs.advance()
