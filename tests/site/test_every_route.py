"""Generated from the URL, WebSocket and admin registries, so a new route is tried without touching this file."""

import logging
import re
import uuid
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import IntegrityError, transaction
from django.test import Client
from django.urls import get_resolver
from model_bakery import baker

from reins.core.db.security import belongs_to_tenant
from reins.site.urls import sockets
from tenants.audit.models import Entry
from tenants.members.actions import ensure_person
from tenants.models import Project
from tenants.roles import Role
from tenants.secrets.actions import set_secret
from tests.cast import Cast
from tests.desk import ASK_REFUND, LOOK_UP, Desk, agent_document, lookup_document, model_document
from tests.runs.test_pages_live import cookie, transcript

CANARY = "zanzibar"
PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>")
# What any member may do to their own account.
SELF_SERVICE = ("access.denied", "key.", "audit.exported", "audit.head")
baker.generators.add("reins.core.db.fields.DocumentField", dict)
for kind in ("PositiveIntegerField", "PositiveSmallIntegerField"):
    baker.generators.add(f"django.db.models.{kind}", lambda: 1)  # within any check constraint


@dataclass
class Route:
    pattern: str
    view: object

    @property
    def is_api(self):
        return self.pattern.startswith("/api/v1/")

    @property
    def methods(self):
        view = getattr(self.view, "view_class", None)
        handled = getattr(self.view, "actions", None) or [name for name in ("get", "post") if hasattr(view, name)]
        return [name.upper() for name in handled if name != "head"] or ["GET"]

    def models(self):
        """What the route's id names. A route that does not say is tried with every kind of row."""
        view = getattr(self.view, "cls", None) or getattr(self.view, "view_class", None)
        if (queryset := getattr(view, "queryset", None)) is not None:
            return [queryset.model]
        if model_admin := getattr(self.view, "model_admin", None):
            return [model_admin.model] if belongs_to_tenant(model_admin.model) else []
        return [None]

    def path(self, row):
        def fill(match):
            if match[1] == "uuid" or match[2] == "object_id":
                return str(row.pk)
            return row._meta.model_name if match[2] == "kind" else "1"

        return PARAMETER.sub(fill, self.pattern)

    @property
    def names_a_row(self):
        return "<uuid:" in self.pattern or "object_id>" in self.pattern


def walk(patterns, prefix="/"):
    for each in patterns:
        if hasattr(each, "url_patterns"):
            yield from walk(each.url_patterns, prefix + str(each.pattern))
        elif "^" not in str(each.pattern):
            yield Route(prefix + str(each.pattern), each.callback)


def routes(*, admin_site=False):
    everything = walk(get_resolver().url_patterns)
    # Sign-in knows no tenant, and has tests of its own.
    ours = [route for route in everything if not route.pattern.startswith(("/accounts/", "/readyz", "/api/v1/schema"))]
    return [route for route in ours if route.pattern.startswith("/admin/") == admin_site]


class Victim:
    """A tenant in which everything that has a name has the canary in it."""

    def __init__(self):
        self.cast = cast = Cast()
        cast.person(CANARY, "user")
        with Desk(cast, LOOK_UP, ASK_REFUND) as desk:
            desk.run(f"About {CANARY}", metadata={"ticket": CANARY})
        named = {"name": CANARY, "description": CANARY}
        cast.owner.apply(model_document("http://127.0.0.1:9/v1", name=CANARY), lookup_document(**named))
        cast.owner.apply(agent_document(**named, prompt=CANARY))
        set_secret(CANARY, "value", environments=["dev"], hosts=["example.com"], actor=cast.system)
        with cast.scope():
            Project.objects.create(name=CANARY)
            tables = [model for model in apps.get_models() if belongs_to_tenant(model) and model._meta.pk.name == "id"]
            self.real = {model: row for model in tables if (row := model._default_manager.order_by("id").last())}

    def rows(self, route, *, invent):
        for model in route.models() if route.names_a_row else ():
            if model is None:
                yield from (
                    row for row in self.real.values() if hasattr(row, "history") or "<slug:" not in route.pattern
                )
            elif model in self.real:
                yield self.real[model]
            elif invent:
                yield self._invented(model)

    def _invented(self, model):
        """A row that only has to exist. If its table's constraints refuse one, an id that was never stored will do."""
        with suppress(IntegrityError), self.cast.scope():
            return baker.make(model, **self._parents(model))
        return model(pk=uuid.uuid4())

    def _parents(self, model):
        required = [field for field in model._meta.concrete_fields if field.is_relation and not field.null]
        parents = {field.name: self.real[field.related_model] for field in required if field.related_model in self.real}
        return parents | {"tenant": self.cast.tenant}


@pytest.fixture(scope="module")
def victim(db):
    return Victim()


def attempt(person, route, method, path):
    client = person.client if route.is_api else person.browser
    kind = "application/json" if route.is_api else "application/x-www-form-urlencoded"
    return client.generic(method, path, "{}" if route.is_api and method != "GET" else "", kind)


def text(response):
    return "" if response.streaming else response.content.decode(errors="replace").lower()


def test_an_outsider_finds_nothing_and_learns_no_name(victim, rival, caplog):
    caplog.set_level(logging.DEBUG)
    outsider, wrong, tried = rival.person("outsider", "owner", "auditor"), [], 0
    with transaction.atomic():  # invented rows make no sense to anything else
        for route in routes():
            for row in victim.rows(route, invent=True) if route.names_a_row else [victim.real[Project]]:
                for method in route.methods if route.names_a_row else ["GET"]:
                    response = attempt(outsider, route, method, route.path(row))
                    tried += 1
                    if CANARY in text(response) or (route.names_a_row and response.status_code != 404):
                        wrong.append((method, route.pattern, response.status_code))
        transaction.set_rollback(True)
    assert wrong == []
    assert tried > 100
    assert CANARY not in caplog.text


def test_nothing_answers_without_an_identity(victim):
    public = {"/api/v1/docs", "/admin", "/.well-known/jwks.json"}
    answered = set()
    for route in routes():
        response = Client().get(route.path(victim.real[Project]))
        if not (response.status_code == 401 or "/accounts/login" in response.get("Location", "")):
            answered.add(route.pattern)
    assert answered <= public


@pytest.mark.parametrize("role", Role.values)
def test_each_role_stays_within_its_powers(victim, role):
    person, wrong = getattr(victim.cast, role), []
    assert person.browser
    for route in routes():
        for row in victim.rows(route, invent=False) if route.names_a_row else [victim.real[Project]]:
            for method in route.methods:
                with transaction.atomic():
                    before = uuid.UUID(int=0) if method == "GET" else last_entry(victim)
                    response = attempt(person, route, method, route.path(row))
                    changes = [] if method == "GET" else entries_after(victim, before)
                    transaction.set_rollback(True)
                reads_only = role in (Role.USER, Role.APPROVER, Role.VIEWER, Role.AUDITOR)
                sees_nothing = role in (Role.USER, Role.APPROVER)
                if (
                    response.status_code >= 500
                    or (reads_only and changes)
                    or (sees_nothing and CANARY in text(response))
                ):
                    wrong.append((method, route.pattern, response.status_code, changes))
    assert wrong == []


def last_entry(victim):
    with victim.cast.scope():
        return Entry.objects.order_by("id").values_list("id", flat=True).last()


def entries_after(victim, entry_id):
    with victim.cast.scope():
        actions = Entry.objects.filter(id__gt=entry_id).values_list("action", flat=True)
        return [action for action in actions if not action.startswith(SELF_SERVICE)]


def test_the_admin_shows_a_superuser_no_tenants_content(victim):
    superuser = ensure_person(f"{uuid.uuid4().hex}@platform.example")
    superuser.is_staff = superuser.is_superuser = True
    superuser.save()
    operator, wrong = Client(), []
    operator.force_login(superuser)
    assert admin.site._registry
    for route in routes(admin_site=True):
        for row in victim.rows(route, invent=False) if route.names_a_row else [victim.real[Project]]:
            response = operator.get(route.path(row), follow=True)
            # People are the platform's own: it lists their addresses.
            shown = text(response).replace(f"{CANARY}@", "")
            if CANARY in shown or (route.names_a_row and route.models() != [None] and response.status_code != 404):
                wrong.append((route.pattern, response.status_code))
        assert victim.cast.owner.browser.get(route.path(victim.real[Project])).status_code in (302, 403, 404)
    assert wrong == []


def test_sockets_refuse_outsiders_as_they_refuse_what_is_missing(victim, rival):
    import_module("reins.site.asgi")
    outsider = cookie(rival.owner)
    for route in walk(sockets):
        assert [each["type"] for each in transcript(route.path(victim.real[Project]), "")] == ["websocket.close"]
        for row in victim.rows(route, invent=False):
            assert [each["type"] for each in transcript(route.path(row), outsider)] == ["websocket.close"]
