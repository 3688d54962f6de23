from django.contrib import admin

from tenants.models import Group, Member, Project
from tenants.support.admin.visits import ContentAdmin


@admin.register(Member)
class MemberAdmin(ContentAdmin):
    list_display = fields = ("name", "held_roles", "is_service", "created_at", "removed_at")
    readonly_fields = ("held_roles", "created_at")
    search_fields = ("name",)

    @admin.display(description="roles")
    def held_roles(self, member: Member) -> str:
        return ", ".join(member.roles)


@admin.register(Group, Project)
class NamedAdmin(ContentAdmin):
    list_display = fields = readonly_fields = ("name", "created_at")
    search_fields = ("name",)
