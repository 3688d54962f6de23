"""A platform operator, who works through the admin's own forms."""

import uuid

from django.test import Client
from django.urls import reverse

from tenants.audit.models import Entry
from tenants.models import Tenant, User


class Staff:
    def __init__(self, **flags):
        self.user = User.objects.create(email=f"{uuid.uuid4().hex[:8]}@platform.example", is_staff=True, **flags)
        self.browser = Client()
        self.browser.force_login(self.user)

    def get(self, route, *args, query="", expect=200):
        response = self.browser.get(reverse(f"admin:{route}", args=args) + query)
        assert response.status_code == expect, route
        return response.text

    def post(self, route, *args, expect=302, **data):
        response = self.browser.post(reverse(f"admin:{route}", args=args), data)
        assert response.status_code == expect, getattr(response, "context_data", {}).get("errors")
        return response.text

    def set_quota(self, cast, **limits):
        usual = {"requests_per_second": 500, "runs_in_progress": 10_000, "runs_per_day": 10_000, "agents": 100}
        self.post("support_quota_change", cast.tenant.pk, **usual | limits)

    def ask(self, cast, reason="Ticket 812: runs are failing", hours=2):
        self.post("support_access", cast.tenant.pk, reason=reason, hours=hours)
        self.post("support_enter", cast.tenant.pk)
        return cast.owner.get("/support-grants")["results"][0]

    def enter(self, cast):
        return cast.owner.post(f"/support-grants/{self.ask(cast)['id']}/approve")


def fresh(cast):
    return Tenant.objects.get(pk=cast.tenant.pk)


def audited(cast, action):
    with cast.scope():
        return list(Entry.objects.filter(action=action).order_by("created_at"))
