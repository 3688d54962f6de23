from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.errors import NotFound
from tenants.actors import Actor
from tenants.api.base import Api
from tenants.members import actions, groups, invitations, keys
from tenants.members import serializers as s
from tenants.models import ApiKey, Group, Member
from tenants.roles import Permission
from tenants.sharing import access
from tenants.sharing.api import MemberAccessSerializer
from tenants.signin import rules
from tenants.signin.models import Invitation, Rule

MEMBERS = Member.objects.filter(removed_at=None).select_related("tenant", "user")


def _member(pk: Any, actor: Actor) -> Member:
    member = MEMBERS.visible_to(actor).filter(pk=pk).first()
    if member is None:
        raise NotFound.at("member_id", _("There is no such member."))
    return member


class Readable(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Any]):
    pass


class Me(Api[Member]):
    serializer_class = s.MeSerializer

    @extend_schema(operation_id="me")
    def retrieve(self, request: Request) -> Response:
        """Who the key acts as, where, and with what permissions."""
        return Response(self.get_serializer(self.actor.member).data)


class Members(Readable):
    queryset = MEMBERS
    serializer_class = s.MemberSerializer
    filterset_fields = ["is_service"]

    @extend_schema(request=s.RolesSerializer)
    def update(self, request: Request, pk: str) -> Response:
        """Replace the roles given by hand."""
        return self.answer(actions.set_roles(self.get_object(), **self.body(s.RolesSerializer), actor=self.actor))

    def destroy(self, request: Request, pk: str) -> Response:
        """End the member's sessions in this tenant, their keys, groups and grants."""
        actions.remove_member(self.get_object(), actor=self.actor)
        return Response(status=204)

    @extend_schema(responses=MemberAccessSerializer)
    @action(detail=True)
    def access(self, request: Request, pk: str) -> Response:
        """What the member may do, and why."""
        member = self.get_object()
        found = {"everywhere": access.by_role(member), "shared": access.of_member(member)}
        return Response(MemberAccessSerializer(found).data)


class ServiceAccounts(Api[Member]):
    serializer_class = s.MemberSerializer

    @extend_schema(request=s.NewServiceAccountSerializer)
    def create(self, request: Request) -> Response:
        """Make a member that acts only through keys. It is then listed, changed and removed under `/members`."""
        body = self.body(s.NewServiceAccountSerializer)
        return self.answer(actions.create_service_account(**body, actor=self.actor), 201)


class Invitations(Readable):
    queryset = Invitation.objects.select_related("invited_by")
    serializer_class = s.InvitationSerializer

    def get_queryset(self) -> Any:
        return super().get_queryset().pending()  # type: ignore[attr-defined]

    @extend_schema(request=s.NewInvitationSerializer, responses={201: s.IssuedInvitationSerializer})
    def create(self, request: Request) -> Response:
        invitation, link = invitations.invite(**self.body(s.NewInvitationSerializer), actor=self.actor)
        return Response({**self.get_serializer(invitation).data, "link": link}, status=201)

    def destroy(self, request: Request, pk: str) -> Response:
        invitations.revoke_invitation(self.get_object(), actor=self.actor)
        return Response(status=204)


class Keys(Readable):
    queryset = ApiKey.objects.all()
    serializer_class = s.KeySerializer

    @extend_schema(request=s.NewKeySerializer, responses={201: s.IssuedKeySerializer})
    def create(self, request: Request) -> Response:
        """The new key can have no more scopes, and no longer a life, than the one that makes it."""
        body = self.body(s.NewKeySerializer)
        member = _member(body.pop("member_id") or getattr(self.actor.member, "pk", None), self.actor)
        key, secret = keys.create_key(member, **body, actor=self.actor)
        return Response({**self.get_serializer(key).data, "key": secret}, status=201)

    def destroy(self, request: Request, pk: str) -> Response:
        """Revoke the key."""
        keys.revoke_key(self.get_object(), actor=self.actor)
        return Response(status=204)


class Groups(Readable):
    queryset = Group.objects.all()
    serializer_class = s.GroupSerializer
    filterset_fields = ["name"]

    @extend_schema(request=s.GroupNameSerializer)
    def create(self, request: Request) -> Response:
        return self.answer(groups.create_group(**self.body(s.GroupNameSerializer), actor=self.actor), 201)

    @extend_schema(request=s.GroupNameSerializer)
    def update(self, request: Request, pk: str) -> Response:
        """Rename the group. Approvals that name it as their approver keep the old name."""
        return self.answer(groups.rename_group(self.get_object(), **self.body(s.GroupNameSerializer), actor=self.actor))

    def destroy(self, request: Request, pk: str) -> Response:
        groups.delete_group(self.get_object(), actor=self.actor)
        return Response(status=204)

    @extend_schema(responses=s.MemberSerializer(many=True), filters=False)
    @action(detail=True)
    def members(self, request: Request, pk: str) -> Response:
        group = self.get_object()
        self.actor.require(Permission.VIEW_MEMBERS)
        page: Any = self.paginate_queryset(groups.members_of(group))
        return self.get_paginated_response(s.MemberSerializer(page, many=True).data)

    def _change(self, change: Any) -> Response:
        group = self.get_object()
        self.actor.require(Permission.MANAGE_MEMBERS)
        change(group, _member(self.body(s.GroupMemberSerializer)["member_id"], self.actor), actor=self.actor)
        return Response(status=204)

    @extend_schema(request=s.GroupMemberSerializer, responses={204: None})
    @action(detail=True, methods=["post"])
    def add(self, request: Request, pk: str) -> Response:
        return self._change(groups.add_to_group)

    @extend_schema(request=s.GroupMemberSerializer, responses={204: None})
    @action(detail=True, methods=["post"])
    def remove(self, request: Request, pk: str) -> Response:
        return self._change(groups.remove_from_group)


class Rules(Readable):
    queryset = Rule.objects.all()
    serializer_class = s.RuleSerializer

    @extend_schema(request=s.NewRuleSerializer)
    def create(self, request: Request) -> Response:
        """Create the rule for a group, or replace it."""
        body = self.body(s.NewRuleSerializer)
        named = set(body.pop("group_ids"))
        found = list(Group.objects.visible_to(self.actor).filter(pk__in=named))
        if len(found) < len(named):
            raise NotFound.at("group_ids", _("There is no such group."))
        return self.answer(rules.save_rule(**body, groups=found, actor=self.actor), 201)

    def destroy(self, request: Request, pk: str) -> Response:
        rules.delete_rule(self.get_object(), actor=self.actor)
        return Response(status=204)
