"""Loads the demo through the actions that people use. The audit log tells its own changes from theirs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from typing import Any

from django.db import transaction

from agents.actions import activate
from agents.manifest import manifest_of
from agents.models import AgentVersion
from agents.pinning import REFERRING
from reins.core.documents import load_yaml
from reins.core.errors import NotReady
from reins.core.specs import plain
from reins.site.demo import model, policies
from tenants.acting import acting
from tenants.actions import create_tenant
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.audit.models import Entry, Mark
from tenants.members.actions import add_member, create_key, give_first_password
from tenants.models import Environment, Group, Member, Tenant
from tenants.models.base import data_key
from tenants.resources.actions import apply, read
from tenants.resources.models import Version
from tenants.roles import Permission, Role
from tenants.secrets.actions import set_secret
from tenants.sharing.actions import share
from tools.llm.models import ModelVersion
from tools.registry.actions import decide_version
from tools.registry.models import ToolVersion

TENANT = "shop"
BY = "reins load_demo"
PEOPLE = {
    Role.BUILDER: "Bao Lin",
    Role.OPERATOR: "Olivia Park",
    Role.OWNER: "Omar Haddad",
    Role.USER: "Uma Rao",
    Role.APPROVER: "Arne Dahl",
    Role.VIEWER: "Vera Costa",
    Role.AUDITOR: "Amara Diallo",
}
STAFF = (Role.BUILDER, Role.OPERATOR, Role.OWNER)
VERSIONS: dict[str, type[ModelVersion | ToolVersion]] = {"Model": ModelVersion, "Tool": ToolVersion}


@dataclass
class Report:
    passwords: dict[Role, str | None] = field(default_factory=dict)  # None: the person already had one
    key: str = ""
    notes: list[str] = field(default_factory=list)


def email_of(role: Role) -> str:
    return f"{role}@shop.example"


def _is_ours(version: Version | None) -> bool:
    saves = Entry.objects.filter(actor_name=BY, action__endswith=".saved")
    return version is not None and saves.filter(subject_id=version.pk).exists()


def _pinned(value: Any, pins: Mapping[str, str], field: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _pinned(item, pins, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_pinned(item, pins, field) for item in value]
    return pins.get(value, value) if field in REFERRING else value


class Loader:
    def __init__(self, system: Actor, report: Report) -> None:
        self.system, self.report = system, report

    def _as(self, role: Role) -> Actor:
        """In that person's name, even if their roles have been changed since."""
        return replace(self.system, member=Member.objects.get(user__email=email_of(role)))

    def add_people(self) -> None:
        members = {
            role: add_member(email_of(role), [role], name=name, actor=self.system) for role, name in PEOPLE.items()
        }
        self.report.passwords = {role: give_first_password(member.user) for role, member in members.items()}
        self.report.key = create_key(members[Role.BUILDER], "Demo", actor=self.system)[1]

    def store_key(self, name: str, key: str) -> None:
        """Only when the variable has changed, so that a key which the owner put in its place stays."""
        digest = data_key(self.system.tenant.pk).digest(key.encode())
        last = Mark.objects.filter(entry__action="demo.key_loaded").order_by("created_at").last()
        if last is None or last.digest != digest:
            environments = list(Environment.values)
            set_secret(name, key, environments=environments, hosts=[model.HOSTS[name]], actor=self.system)
            Mark.objects.create(entry=record(self.system, "demo.key_loaded", None), digest=digest)

    def save_parts(self, documents: list[dict[str, Any]]) -> dict[str, str]:
        """The model and tools. Returns the new versions' references by name."""
        changed = []
        for document in documents:
            kind = VERSIONS[document["kind"]]
            versions = list(kind.objects.filter(resource__name=document["name"]).order_by("-number"))
            last_loaded = next(filter(_is_ours, versions), None)
            if last_loaded and plain(last_loaded.spec) == plain(read(document, kind)[1]):
                continue
            if versions and versions[0] != last_loaded:
                self.report.notes.append(f"The demo's settings have changed, but {versions[0]} was edited and stays.")
            else:
                changed.append(document)
        saved = [each.version for each in apply(changed, actor=self._as(Role.BUILDER))] if changed else []
        for version in saved:
            if isinstance(version, ToolVersion):
                decide_version(version, approve=True, actor=self._as(Role.OPERATOR))
        return {version.resource.name: str(version) for version in saved}

    def add_policies(self, guardrail: dict[str, Any]) -> None:
        builder = self._as(Role.BUILDER)
        policies.add_policies(Member.objects.filter(user__email__in=map(email_of, STAFF)), builder)
        apply([guardrail], actor=builder)

    def save_agent(self, document: dict[str, Any], fresh: dict[str, str]) -> None:
        before = AgentVersion.find(AgentVersion.objects.all(), document["name"])
        names = ", ".join(fresh.values())
        if before and not _is_ours(before):
            self.report.notes.append(f"Saved {names}. {before} was edited, so it keeps the versions that it names.")
            return
        # A bare name would pick up a version that a person has saved since.
        earlier = before and manifest_of(before.tenant_id, before.pk)
        kept = (*earlier.models, *earlier.tools, *earlier.knowledge, *earlier.guardrails) if earlier else ()
        document = _pinned(document, {each.partition("@")[0]: each for each in kept} | fresh)
        builder = self._as(Role.BUILDER)
        version = apply([document], actor=builder)[0].version
        assert isinstance(version, AgentVersion)  # noqa: S101
        environments = [each.environment for each in before.deployments.all()] if before else ["dev", "prod"]
        try:
            for environment in environments:
                activate(version, environment, builder)
        except NotReady as refusal:
            self.report.notes.append(f"Saved {version}, but could not deploy it: {refusal}")
            return
        if before:
            self.report.notes.append(f"The demo's agent is now {version}, with {names}.")
        else:
            share(version.resource, Group.objects.get(is_everyone=True), [Permission.USE_AGENT], actor=builder)


@transaction.atomic
def load(shop_url: str, environment: Mapping[str, str], slug: str = TENANT) -> Report:
    scripted, *tools, agent = load_yaml(files(__package__).joinpath("resources.yaml").read_bytes())
    guardrail, flow = load_yaml(files(__package__).joinpath("after_sales.yaml").read_bytes())
    real = model.chosen(environment)
    for tool in tools:
        tool["http"]["url"] = shop_url.rstrip("/") + tool["http"]["url"]
    report = Report()
    found = Tenant.objects.filter(slug=slug).first()
    system = Actor.system(found or create_tenant(slug, "Demo shop", by=BY), BY)
    loader = Loader(system, report)
    with acting(system):
        if found is None:
            loader.add_people()
            loader.add_policies(guardrail)
        elif not Entry.objects.filter(action="tenant.created", actor_name=BY).exists():
            return Report(notes=[f"The demo was not loaded, because you have a tenant of your own named {slug}."])
        if real and "secret" in real:
            loader.store_key(real["secret"], environment[real["secret"].upper()].strip())
        if fresh := loader.save_parts([real or scripted, *tools]):
            loader.save_agent(agent, fresh)
            loader.save_agent(flow, fresh)
    return report
