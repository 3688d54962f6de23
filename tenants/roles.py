"""What each role may do, and how far each scope lets a key go."""

from collections.abc import Iterable

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _


class Permission(TextChoices):
    USE_AGENT = "use_agent", _("use released agents")
    VIEW_AGENT = "view_agent", _("see agents")
    READ_PROMPT = "read_prompt", _("read prompts")
    EDIT_AGENT = "edit_agent", _("edit agents")
    TEST_AGENT = "test_agent", _("run agents in dev and test")
    RELEASE_AGENT = "release_agent", _("request releases")
    VIEW_RUNS = "view_runs", _("see other people's runs, masked")
    REPLAY_RUNS = "replay_runs", _("replay runs")
    RECOVER_RUNS = "recover_runs", _("pause, cancel and recover other people's runs")
    ACT_FOR_CUSTOMERS = "act_for_customers", _("act for an end user")
    VIEW_TOOL = "view_tool", _("see tools")
    EDIT_TOOL = "edit_tool", _("edit tools")
    APPROVE_TOOLS = "approve_tools", _("approve tool versions")
    DISABLE = "disable", _("disable and enable tools")
    VIEW_KNOWLEDGE = "view_knowledge", _("see and search knowledge bases")
    EDIT_KNOWLEDGE = "edit_knowledge", _("edit knowledge bases")
    DECIDE_ASSIGNED = "decide_assigned", _("decide the calls assigned to them")
    DECIDE_CALLS = "decide_calls", _("decide any call")
    VIEW_DATASETS = "view_datasets", _("see datasets")
    EDIT_DATASETS = "edit_datasets", _("edit datasets")
    SET_GATES = "set_gates", _("set gates")
    DECIDE_RELEASES = "decide_releases", _("approve, stop and roll back releases")
    OVERRIDE_RELEASES = "override_releases", _("override a gate in an emergency")
    REVIEW_RUNS = "review_runs", _("review flagged runs")
    VIEW_MODELS = "view_models", _("see models")
    MANAGE_MODELS = "manage_models", _("manage models")
    VIEW_SECRETS = "view_secrets", _("see the names of secrets")
    MANAGE_SECRETS = "manage_secrets", _("manage secrets")
    VIEW_MEMBERS = "view_members", _("see members and their access")
    MANAGE_MEMBERS = "manage_members", _("manage members, groups and projects")
    MANAGE_DATA = "manage_data", _("set retention, hold and erase data")
    MANAGE_BUDGETS = "manage_budgets", _("manage budgets and prices")
    VIEW_AUDIT = "view_audit", _("read the audit log")
    REVEAL = "reveal", _("reveal originals")


class Role(TextChoices):
    USER = "user", _("User")
    APPROVER = "approver", _("Approver")
    VIEWER = "viewer", _("Viewer")
    BUILDER = "builder", _("Builder")
    OPERATOR = "operator", _("Operator")
    AUDITOR = "auditor", _("Auditor")
    OWNER = "owner", _("Owner")


class Scope(TextChoices):
    READ = "read", _("Read")
    RUN = "run", _("Start and cancel runs")
    BUILD = "build", _("Edit agents and tools")
    DECIDE = "decide", _("Approve, recover and disable")
    MANAGE = "manage", _("Manage the tenant")
    END_USER = "end_user", _("Act for end users")


P = Permission
_VIEW = {P.VIEW_AGENT, P.VIEW_RUNS, P.VIEW_TOOL, P.VIEW_MODELS, P.VIEW_KNOWLEDGE}
_READ = _VIEW | {P.READ_PROMPT, P.VIEW_SECRETS, P.VIEW_MEMBERS, P.VIEW_AUDIT}
_RUN = {P.USE_AGENT, P.TEST_AGENT}
_EDIT = {P.READ_PROMPT, P.EDIT_AGENT, P.RELEASE_AGENT, P.REPLAY_RUNS, P.EDIT_TOOL, P.EDIT_KNOWLEDGE, P.VIEW_SECRETS}
_DECIDE = {P.APPROVE_TOOLS, P.DISABLE, P.DECIDE_ASSIGNED, P.DECIDE_CALLS, P.RECOVER_RUNS}
_MANAGE = {P.MANAGE_MODELS, P.MANAGE_SECRETS, P.MANAGE_MEMBERS, P.MANAGE_DATA, P.MANAGE_BUDGETS}
_READ |= {P.VIEW_DATASETS}
_EDIT |= {P.VIEW_DATASETS, P.EDIT_DATASETS, P.REVIEW_RUNS}
_DECIDE |= {P.VIEW_DATASETS, P.SET_GATES, P.DECIDE_RELEASES, P.REVIEW_RUNS}

BY_ROLE: dict[str, set[Permission]] = {
    Role.USER: set(),
    Role.APPROVER: {P.DECIDE_ASSIGNED},
    Role.VIEWER: _VIEW,
    Role.BUILDER: _VIEW | _RUN | _EDIT,
    Role.OPERATOR: _VIEW | _DECIDE | {P.USE_AGENT},
    Role.AUDITOR: _READ | {P.REVEAL},
    Role.OWNER: _READ | _RUN | _EDIT | _DECIDE | _MANAGE | {P.ACT_FOR_CUSTOMERS, P.OVERRIDE_RELEASES},
}
BY_SCOPE: dict[str, set[Permission]] = {
    Scope.READ: _READ,
    Scope.RUN: _RUN,
    Scope.BUILD: _VIEW | _EDIT,
    Scope.DECIDE: _VIEW | _DECIDE | {P.OVERRIDE_RELEASES},
    Scope.MANAGE: _READ | _MANAGE | {P.REVEAL},
    Scope.END_USER: _RUN | {P.ACT_FOR_CUSTOMERS},
}
# A program must not stand in for a person's judgement, nor make the people who could.
PEOPLE_ONLY = {P.APPROVE_TOOLS, P.DECIDE_ASSIGNED, P.DECIDE_CALLS, P.RECOVER_RUNS, P.REVEAL, P.MANAGE_MEMBERS}
PEOPLE_ONLY |= {P.DECIDE_RELEASES, P.OVERRIDE_RELEASES, P.REVIEW_RUNS}


def union(table: dict[str, set[Permission]], names: Iterable[str]) -> frozenset[Permission]:
    return frozenset().union(*(table[name] for name in names))
