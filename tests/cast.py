"""A tenant with a person for each role, made on first use: `shop.builder.post(...)`, `shop.owner.browser.get(...)`."""

import json
import uuid
from functools import cached_property

from django.test import Client

from reins.core.documents import dump_yaml
from tenants.acting import acting
from tenants.actions import create_tenant
from tenants.actors import Actor
from tenants.members.actions import add_member, create_key
from tenants.roles import Role


class Caller:
    """Calls the API with one key. With `expect`, checks the status and returns the JSON body."""

    def __init__(self, key):
        self.key = key
        self.client = Client(headers={"Authorization": f"Bearer {key}"})

    def call(self, method, path, body=None, *, expect=None, content_type="application/json", headers=None):
        data = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        response = self.client.generic(method, f"/api/v1{path}", data, content_type, headers=headers)
        if expect is None:
            return response
        assert response.status_code == expect, (response.status_code, response.content.decode())
        return json.loads(response.content or "null")

    def get(self, path, *, expect=200, **options):
        return self.call("GET", path, expect=expect, **options)

    def post(self, path, body=None, *, expect=200, **options):
        return self.call("POST", path, body, expect=expect, **options)

    def apply(self, *documents, expect=200, query=""):
        """On success, what was applied, by name."""
        text = "\n---\n".join(each if isinstance(each, str) else dump_yaml([each]) for each in documents)
        answer = self.post(f"/apply{query}", text, expect=expect, content_type="application/yaml")
        return {each["name"]: each for each in answer["applied"]} if expect == 200 else answer


class Person(Caller):
    def __init__(self, cast, name, roles):
        self.email = f"{name}@{cast.tenant.slug}.example"
        self.member = add_member(self.email, roles, actor=cast.system)
        super().__init__(create_key(self.member, "tests", actor=cast.system)[1])

    @property
    def actor(self):
        with acting(Actor.of(self.member)):
            return Actor.of(self.member).refreshed()

    @cached_property
    def browser(self):
        """A signed-in client for pages."""
        client = Client()
        client.force_login(self.member.user)
        return client


class Cast:
    def __init__(self):
        self.tenant = create_tenant(f"t{uuid.uuid4().hex[:12]}", by="tests")
        self.system = Actor.system(self.tenant, "tests")

    def __getattr__(self, role):
        if role not in Role.values:
            raise AttributeError(role)
        setattr(self, role, self.person(role, role))
        return getattr(self, role)

    def person(self, name, *roles):
        return Person(self, name, roles)

    def scope(self):
        """For reading the tenant's rows with the ORM."""
        return acting(self.system)
