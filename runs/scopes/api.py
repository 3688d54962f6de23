from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from reins.core.errors import Invalid, NotFound
from runs.models import ScopeGrant
from runs.scopes.actions import give_scope, withdraw_scope
from tenants.api.base import Api
from tenants.models import Group, Member
from tenants.roles import Permission


class GiveScopeSerializer(Body):
    scope = serializers.CharField(max_length=100)
    member_id = serializers.UUIDField(default=None, help_text="A person or a service account.")
    group_id = serializers.UUIDField(default=None)
    for_end_users = serializers.BooleanField(default=False, help_text="Only in runs that name an `end_user`.")


class ScopeGrantSerializer(serializers.ModelSerializer[ScopeGrant]):
    member_id = serializers.UUIDField(allow_null=True)
    group_id = serializers.UUIDField(allow_null=True)

    class Meta:
        model = ScopeGrant
        fields = ["id", "scope", "member_id", "group_id", "for_end_users", "created_at"]


class ScopeGrants(mixins.ListModelMixin, Api[ScopeGrant]):
    queryset = ScopeGrant.objects.all()
    serializer_class = ScopeGrantSerializer

    @extend_schema(request=GiveScopeSerializer, responses={201: ScopeGrantSerializer})
    def create(self, request: Request) -> Response:
        self.actor.require(Permission.MANAGE_MEMBERS)
        body = self.body(GiveScopeSerializer)
        member, group = body["member_id"], body["group_id"]
        if bool(member) == bool(group):
            raise Invalid.at("member_id", "Give either `member_id` or `group_id`.")
        holder = Member.objects.filter(pk=member).first() if member else Group.objects.filter(pk=group).first()
        if holder is None:
            raise NotFound.at("member_id" if member else "group_id", "There is none with this id.")
        grant = give_scope(body["scope"], holder, for_end_users=body["for_end_users"], actor=self.actor)
        return self.answer(grant, 201)

    def destroy(self, request: Request, pk: str) -> Response:
        withdraw_scope(self.get_object(), actor=self.actor)
        return Response(status=204)
