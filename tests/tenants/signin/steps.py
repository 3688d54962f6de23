"""What a person does in a browser."""

import re
import uuid

from django.test import Client

from tenants.audit.models import Entry

PASSWORD = "correct horse battery"


def address(name="ada"):
    return f"{name}-{uuid.uuid4().hex[:8]}@example.com"


def with_password(person):
    user = person.member.user
    user.set_password(PASSWORD)
    user.save()
    return person


def sign_in(email, password=PASSWORD, **options):
    browser = Client()
    browser.answer = browser.post("/accounts/login/", {"login": email, "password": password}, **options)
    return browser


def is_in(browser):
    return browser.get("/profile").status_code == 200


def path_in(text):
    return re.search(r"https?://[^/\s]+(/accounts/\S+)", text)[1]


def invite(cast, email, *roles):
    return path_in(cast.owner.post("/invitations", {"email": email, "roles": roles or ["user"]}, expect=201)["link"])


def join(link, password=PASSWORD):
    browser = Client()
    browser.answer = browser.post(link, {"password": password})
    return browser


def audited(cast, action):
    with cast.scope():
        return list(Entry.objects.filter(action=action).order_by("created_at"))
