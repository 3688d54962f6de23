from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from reins.core.api import Body
from tenants.actors import Actor
from tenants.models import ApiKey, Group, Member
from tenants.roles import Permission, Role, Scope
from tenants.signin.models import Invitation, Rule


def _roles(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.ChoiceField(Role.choices), max_length=50, **options)


def _scopes(**options: Any) -> serializers.ListField:
    child = serializers.ChoiceField(Scope.choices)
    return serializers.ListField(
        child=child, max_length=50, help_text="None means all that the roles allow.", **options
    )


class MemberSerializer(serializers.Serializer[Member]):
    id = serializers.UUIDField()
    name = serializers.CharField()
    email = serializers.SerializerMethodField()
    is_service = serializers.BooleanField()
    roles = _roles(help_text="Given by hand or by a sign-on rule.")
    given_roles = _roles(help_text="Given by hand.")
    created_at = serializers.DateTimeField()

    def get_email(self, member: Member) -> str | None:
        return None if member.is_service else member.user.email


class RolesSerializer(Body):
    roles = _roles()


class NewServiceAccountSerializer(Body):
    name = serializers.CharField(max_length=100)
    roles = _roles(default=[Role.USER])


class NewInvitationSerializer(Body):
    email = serializers.CharField(max_length=254)
    roles = _roles(default=[Role.USER])


class InvitationSerializer(serializers.Serializer[Invitation]):
    id = serializers.UUIDField()
    email = serializers.CharField()
    roles = _roles()
    invited_by = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField()


class IssuedInvitationSerializer(InvitationSerializer):
    link = serializers.CharField(help_text="Shown only now.")


class NewKeySerializer(Body):
    name = serializers.CharField(max_length=100)
    member_id = serializers.UUIDField(default=None, allow_null=True, help_text="A service account. By default, you.")
    scopes = _scopes(default=list)
    expires_at = serializers.DateTimeField(default=None, allow_null=True)


class KeySerializer(serializers.Serializer[ApiKey]):
    id = serializers.UUIDField()
    name = serializers.CharField()
    hint = serializers.CharField(help_text="How the key begins.")
    member_id = serializers.UUIDField()
    created_by_id = serializers.UUIDField(allow_null=True)
    scopes = _scopes()
    state = serializers.ChoiceField(["active", "expired", "revoked"])
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField(allow_null=True)
    last_used_at = serializers.DateTimeField(allow_null=True)


class IssuedKeySerializer(KeySerializer):
    key = serializers.CharField(help_text="Shown only now.")


class GroupNameSerializer(Body):
    name = serializers.CharField(max_length=100)


class GroupSerializer(serializers.Serializer[Group]):
    id = serializers.UUIDField()
    name = serializers.CharField()
    is_everyone = serializers.BooleanField()


class GroupMemberSerializer(Body):
    member_id = serializers.UUIDField()


class NewRuleSerializer(Body):
    claim = serializers.CharField(max_length=300, help_text="A group, exactly as the identity provider names it.")
    roles = _roles(default=[Role.USER])
    group_ids = serializers.ListField(child=serializers.UUIDField(), max_length=200, default=list)


class RuleSerializer(serializers.Serializer[Rule]):
    id = serializers.UUIDField()
    claim = serializers.CharField()
    roles = _roles()
    group_ids = serializers.ListField(child=serializers.UUIDField())


class OwnTenantSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    slug = serializers.CharField()
    name = serializers.CharField()


class MeSerializer(MemberSerializer):
    tenant = OwnTenantSerializer()
    key = serializers.SerializerMethodField()
    permissions = serializers.SerializerMethodField(help_text="What this key may do anywhere in the tenant.")

    @extend_schema_field(KeySerializer)
    def get_key(self, member: Member) -> Any:
        return KeySerializer(self.context["actor"].key).data

    def get_permissions(self, member: Member) -> list[str]:
        actor: Actor = self.context["actor"]
        return [permission.value for permission in Permission if actor.can(permission)]
