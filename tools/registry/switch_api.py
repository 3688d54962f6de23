from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from tenants.api.base import Api
from tools.registry import switches
from tools.registry.models import Switch


class NewSwitchSerializer(Body):
    kind = serializers.ChoiceField(Switch.Kind.choices)
    name = serializers.CharField(
        max_length=80, default="", allow_blank=True, help_text="As in `support` or `support@2`."
    )
    reason = serializers.CharField(max_length=500)


class SwitchSerializer(serializers.Serializer[Switch]):
    id = serializers.UUIDField()
    kind = serializers.ChoiceField(Switch.Kind.choices)
    name = serializers.CharField()
    subject_id = serializers.UUIDField()
    reason = serializers.CharField()
    by = serializers.CharField()
    created_at = serializers.DateTimeField()


class Switches(mixins.ListModelMixin, Api[Switch]):
    """What is switched off."""

    queryset = Switch.objects.all()
    serializer_class = SwitchSerializer
    filterset_fields = ["kind"]

    @extend_schema(request=NewSwitchSerializer, responses={201: SwitchSerializer})
    def create(self, request: Request) -> Response:
        """No call starts after this returns, even one that is already approved. Those in flight are aborted."""
        body = self.body(NewSwitchSerializer)
        subject = switches.find(body["kind"], body["name"], self.actor)
        return self.answer(switches.switch_off(subject, body["reason"], actor=self.actor), 201)

    def destroy(self, request: Request, pk: str) -> Response:
        """Switch it on again."""
        switches.lift(self.get_object(), actor=self.actor)
        return Response(status=204)
