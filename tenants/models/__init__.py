from tenants.models.base import Environment, Tenant, TenantModel, TenantQuerySet
from tenants.models.grants import GroupGrant, Project, ProjectGroupGrant, ProjectUserGrant, Shareable, UserGrant
from tenants.models.people import ApiKey, Group, GroupMember, Member, User

__all__ = [
    "ApiKey",
    "Environment",
    "Group",
    "GroupGrant",
    "GroupMember",
    "Member",
    "Project",
    "ProjectGroupGrant",
    "ProjectUserGrant",
    "Shareable",
    "Tenant",
    "TenantModel",
    "TenantQuerySet",
    "User",
    "UserGrant",
]
