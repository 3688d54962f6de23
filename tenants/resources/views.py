"""What the pages of models, tools and agents share, and the page that applies a file."""

from typing import Any, ClassVar, cast

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from reins.core.documents import dump_yaml
from reins.core.errors import Conflict, Invalid
from tenants.actors import Actor
from tenants.models import Project
from tenants.pages import FormPage, TemplatePage
from tenants.resources.actions import KINDS, Saved, apply
from tenants.resources.forms import ApplyForm, VersionForm, YamlForm
from tenants.resources.models import Resource, Version
from tenants.roles import Permission

LISTED_VERSIONS = 50


def may_create(actor: Actor, permission: Permission) -> bool:
    return actor.can(permission) or Project.objects.filter(pk__in=actor.granted(permission)).exists()


def whole_document(version: Version, body: dict[str, Any] | None = None) -> dict[str, Any]:
    """The version as a file would hold it."""
    resource = version.resource
    project = getattr(resource, "project", None)
    header = {"kind": resource.kind, "name": resource.name, **({"project": project.name} if project else {})}
    return header | (version.document if body is None else body)


def as_yaml(version: Version | None) -> str:
    return dump_yaml([whole_document(version)]) if version else ""


class ResourcePage(TemplatePage):
    """Shows the newest version, or the one that `?version=` numbers."""

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        versions = self.object.versions.select_related("author").order_by("-number")
        number = self.request.GET.get("version", str(self.object.newest.number))
        if not number.isdecimal() or len(number) > 9:
            raise Http404
        version = get_object_or_404(versions, number=number)
        shown = {"source": as_yaml(version), "earlier": as_yaml(version.parent), "versions": versions[:LISTED_VERSIONS]}
        return super().get_context_data(version=version, spec=version.spec, **shown, **kwargs)


class EditorPage(FormPage):
    """Saves a new resource, or with a `pk` the next version of one."""

    model: ClassVar[type[Resource]]
    meanwhile: tuple[str, str] | None = None

    def get_form_kwargs(self) -> dict[str, Any]:
        if self.object or not may_create(self.actor, self.model.edit_permission):
            self.actor.require(self.model.edit_permission, self.object)
        options = super().get_form_kwargs()
        options["initial"]["based_on"] = self.object.newest.number if self.object else 0
        return {**options, "current": whole_document(self.object.newest) if self.object else {}}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(meanwhile=self.meanwhile, **kwargs)

    def save(self, form: VersionForm) -> HttpResponse:
        self.save_version(form)
        return redirect(self.object)

    def save_version(self, form: VersionForm) -> Saved:
        saved = self.store(form)
        self.object = saved.version.resource
        message = _("%(version)s is unchanged.") if saved.result == "unchanged" else _("Saved %(version)s.")
        messages.success(self.request, message % {"version": saved.version})
        return saved

    def store(self, form: VersionForm) -> Saved:
        document, kind, based_on = form.document(), self.model.kind, form.cleaned_data["based_on"]
        if document.get("kind", kind) != kind:
            raise Invalid.at("kind", _("This must be `%(kind)s`. To save another kind, use Apply.") % {"kind": kind})
        if self.object and document.get("name") != self.object.name:
            raise Invalid.at("name", _("A version cannot rename %(name)s.") % {"name": self.object.name})
        try:
            return cast(Saved, KINDS[kind].save(document, based_on=based_on, actor=self.actor))
        except Conflict:
            if not self.object:
                raise Invalid.at("name", _("This name is taken.")) from None
            # They are now shown what they would replace, so saving again is their decision.
            latest = self.object.versions.latest("number")
            self.meanwhile = as_yaml(self.object.versions.filter(number=based_on).first()), as_yaml(latest)
            form.data = self.request.POST.copy()
            form.data["based_on"] = str(latest.number)
            raise


class YamlPage(EditorPage):
    form_class = YamlForm
    example: ClassVar[str]

    def get_initial(self) -> dict[str, Any]:
        return {"text": as_yaml(self.object.newest) if self.object else self.example}


class ApplyPage(FormPage):
    form_class = ApplyForm
    template_name = "resources/apply.html"

    def get_form_kwargs(self) -> dict[str, Any]:
        if not self.actor.granted(Permission.EDIT_AGENT, Permission.EDIT_TOOL, Permission.EDIT_KNOWLEDGE):
            self.actor.require(Permission.EDIT_AGENT)
        return super().get_form_kwargs()

    def save(self, form: ApplyForm) -> HttpResponse:
        dry_run = "apply" not in self.request.POST
        saved = apply(form.documents(), dry_run=dry_run, actor=self.actor)
        return self.render_to_response(self.get_context_data(form=form, saved=saved, dry_run=dry_run))
