"""What is checked before every call: who the run acts for, and what the tool's policy makes of that."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q

from agents.manifest import Manifest
from reins.core.db.scope import briefly, tenant_scope
from reins.core.errors import Problem
from runs.engine import events as e
from runs.models import ScopeGrant
from tenants.grants import groups_of
from tenants.models import Member
from tools.registry import checks
from tools.registry.gateway import PinnedTool


class Requester(NamedTuple):
    details: dict[str, str]
    scopes: frozenset[tuple[str, bool]]  # each with whether it is held for end users


@lru_cache(maxsize=8192)
def _requester(tenant_id: UUID, epoch: int, member_id: UUID) -> Requester:
    """`epoch` only keys the cache: a step that relied on an outdated answer does not commit."""
    with briefly(), tenant_scope(tenant_id):
        member = Member.objects.select_related("user").get(pk=member_id)
        held = ScopeGrant.objects.filter(Q(member=member) | Q(group__in=groups_of(member)))
        details = {"id": str(member.pk), "email": member.user.email, "name": member.name}
        return Requester(details, frozenset(held.values_list("scope", "for_end_users")))


class Clearance(NamedTuple):
    tenant_id: UUID
    epoch: int
    member_id: UUID
    environment: str
    manifest: Manifest
    started: e.RunStarted

    @property
    def _requester(self) -> Requester:
        return _requester(self.tenant_id, self.epoch, self.member_id)

    @property
    def identity(self) -> dict[str, Any]:
        started, requester = self.started, self._requester.details
        return {
            "user": started.end_user or requester["email"],
            "end_user": started.end_user or None,
            "requester": requester,
            "metadata": started.metadata,
            "input": self.manifest.readable(started.input),
            "agent": self.manifest.name,
            "environment": self.environment,
            "today": datetime.now(UTC).date().isoformat(),
        }

    def completed(self, tool: PinnedTool, arguments: dict[str, Any]) -> dict[str, Any]:
        """With bound values and defaults. Raises `Invalid` or `Unbound`."""
        return tool.checked(checks.with_bound(tool.spec, arguments, self.identity) if tool.spec.bind else arguments)

    def objections(self, tool: PinnedTool, arguments: dict[str, Any]) -> list[Problem]:
        spec, relayed = tool.spec, bool(self.started.end_user)
        if missing := [scope for scope in spec.scopes if (scope, relayed) not in self._requester.scopes]:
            whose = f"The end users of {self.started.by} lack" if relayed else f"{self.started.by} lacks"
            return [Problem("", f"{whose} the scope {', '.join(missing)}, which an owner can give.")]
        problems = list(checks.leaks(spec, arguments))
        return problems or (list(checks.broken_rules(spec, arguments, self.identity)) if spec.rules else [])
