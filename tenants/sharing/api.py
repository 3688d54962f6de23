from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from reins.core.errors import Invalid, NotFound
from tenants.api.base import Api
from tenants.grants import Holder, on, shareables
from tenants.models import Group, Member, Project
from tenants.roles import Permission
from tenants.sharing import access, actions


class ReasonSerializer(serializers.Serializer[access.Reason]):
    text = serializers.CharField(source="__str__")
    role = serializers.CharField(allow_null=True)
    group = serializers.CharField(allow_null=True)
    project = serializers.CharField(allow_null=True)


def _reasons(**options: Any) -> serializers.DictField:
    child = serializers.ListField(child=ReasonSerializer())
    return serializers.DictField(child=child, help_text="Each permission held, with every reason for it.", **options)


class AccessSerializer(serializers.Serializer[access.Access]):
    member_id = serializers.UUIDField(source="member.pk")
    member = serializers.CharField()
    permissions = _reasons(source="reasons")


class SharedSerializer(serializers.Serializer[access.Access]):
    kind = serializers.CharField(source="on._meta.model_name")
    id = serializers.UUIDField(source="on.pk")
    name = serializers.CharField(source="on.name")
    permissions = _reasons(source="reasons")


class MemberAccessSerializer(serializers.Serializer[Any]):
    everywhere = _reasons()
    shared = SharedSerializer(many=True)


class ShareSerializer(serializers.Serializer[access.Share]):
    holder_type = serializers.ChoiceField(["member", "group"], source="holder._meta.model_name")
    holder_id = serializers.UUIDField(source="holder.pk")
    holder = serializers.CharField()
    permissions = serializers.ListField(child=serializers.CharField())


class GrantsSerializer(serializers.Serializer[Any]):
    results = ShareSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class NewShareSerializer(Body):
    member = serializers.CharField(max_length=254, default="", help_text="An id, an email or a service account's name.")
    group = serializers.CharField(max_length=100, default="", help_text="An id or a name.")
    permissions = serializers.ListField(child=serializers.CharField(), max_length=50, help_text="None stops sharing.")


def _id(reference: str) -> Q:
    try:
        return Q(pk=UUID(reference))
    except ValueError:
        return Q()


class Sharing(Api[Any]):
    """Subclassed for each kind of shareable object."""

    serializer_class = AccessSerializer

    def _holder(self, obj: Any, member: str, group: str) -> Holder:
        if bool(member) == bool(group):
            raise Invalid.at("member", _("Name either a member or a group."))
        found: Member | Group | None
        if member:
            which = _id(member) | Q(user__email=member.lower()) | Q(is_service=True, name=member)
            found = access.audience(obj, self.actor).filter(which).first()
        else:
            found = Group.objects.visible_to(self.actor).filter(_id(group) | Q(name__iexact=group)).first()
        if found is None:
            raise NotFound.at("member" if member else "group", _("There is none by this name."))
        return found

    def _grants(self, obj: Any) -> Response:
        return Response(GrantsSerializer({"results": access.shares(on(obj)), "next": None}).data)

    @extend_schema(responses=AccessSerializer(many=True))
    @action(detail=True)
    def access(self, request: Request, pk: str) -> Response:
        """Each member's permissions here, and why. Without the right to share or to see members, only your own."""
        obj = self.get_object()
        page = self.paginate_queryset(access.audience(obj, self.actor))
        return self.get_paginated_response(AccessSerializer(access.to_object(obj, page or ()), many=True).data)  # type: ignore[arg-type]

    @extend_schema(responses=GrantsSerializer)
    @action(detail=True)
    def grants(self, request: Request, pk: str) -> Response:
        obj = self.get_object()
        if not self.actor.can(obj.share_permission, obj):
            self.actor.require(Permission.VIEW_MEMBERS, obj)
        return self._grants(obj)

    @extend_schema(request=NewShareSerializer, responses=GrantsSerializer)
    @action(detail=True, methods=["post"])
    def share(self, request: Request, pk: str) -> Response:
        """Replace what one member or group is granted here."""
        obj = self.get_object()
        self.actor.require(obj.share_permission, obj)
        body = self.body(NewShareSerializer)
        actions.share(obj, self._holder(obj, body["member"], body["group"]), body["permissions"], actor=self.actor)
        return self._grants(obj)


def sharing_by_prefix() -> dict[str, Any]:
    return {
        f"{kind}s": type(f"{model.__name__}Sharing", (Sharing,), {"queryset": model.objects.all()})
        for kind, model in shareables().items()
    }


class ProjectSerializer(Body):
    id = serializers.UUIDField(read_only=True)
    name = serializers.CharField(max_length=64)
    description = serializers.CharField(max_length=500, default="", allow_blank=True)


class Projects(mixins.ListModelMixin, mixins.RetrieveModelMixin, Api[Project]):
    queryset = Project.objects.all()
    serializer_class = ProjectSerializer
    filterset_fields = ["name"]

    def create(self, request: Request) -> Response:
        return self.answer(actions.save_project(**self.body(ProjectSerializer), actor=self.actor), 201)

    def update(self, request: Request, pk: str) -> Response:
        project = self.get_object()
        return self.answer(actions.save_project(**self.body(ProjectSerializer), project=project, actor=self.actor))

    def destroy(self, request: Request, pk: str) -> Response:
        """Only an empty project can be deleted."""
        actions.delete_project(self.get_object(), actor=self.actor)
        return Response(status=204)
