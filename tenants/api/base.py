from typing import Any, NoReturn, TypeVar

from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.urls import URLPattern, URLResolver
from rest_framework import exceptions, routers, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import refuse
from reins.core.db.scope import briefly
from reins.core.errors import Invalid, Refusal
from tenants.acting import acting
from tenants.actors import Actor
from tenants.identity import actor_for_key
from tenants.support.quotas import admit_request

M = TypeVar("M", bound=Model)


def authenticate(request: HttpRequest) -> Actor:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise exceptions.NotAuthenticated("Send an API key as `Authorization: Bearer KEY`.")
    actor = actor_for_key(secret.strip())
    if actor is None or actor.key is None:
        raise exceptions.AuthenticationFailed("This key is unknown, expired or revoked.")
    admit_request(actor.tenant, actor.key)
    return actor


class Api(viewsets.GenericViewSet[M]):
    """Runs a whole call as the key's actor. `queryset` is narrowed by `visible_to`, so hidden looks like missing."""

    actor: Actor
    lookup_value_converter = "uuid"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            with briefly():  # or a stream would hold its connection for as long as it stays open
                self.actor = authenticate(request)
                with acting(self.actor):
                    return super().dispatch(request, *args, **kwargs)
        except (Refusal, exceptions.APIException, Http404) as error:
            return refuse(error)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # each call has one form, whatever is accepted

    def handle_exception(self, exc: Exception) -> NoReturn:
        raise exc  # through the transaction, which must roll back

    def get_queryset(self) -> QuerySet[M]:
        queryset: Any = super().get_queryset()
        if getattr(self, "swagger_fake_view", False):
            return queryset.none()  # type: ignore[no-any-return]
        return queryset.visible_to(self.actor)  # type: ignore[no-any-return]

    def get_serializer_context(self) -> dict[str, Any]:
        return {**super().get_serializer_context(), "actor": getattr(self, "actor", None)}

    def answer(self, instance: Model, status: int = 200) -> Response:
        return Response(self.get_serializer(instance).data, status=status)

    def document(self, name: str | None = None) -> dict[str, Any]:
        """The body as a resource's document. One that replaces another keeps its `name`."""
        document = dict(self.request.data)
        if name is not None and document.setdefault("name", name) != name:
            raise Invalid.at("name", f"{name} cannot be renamed.")
        return document

    def body(self, kind: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        serializer = kind(data=self.request.data, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


def routes(**viewsets_by_prefix: type[Api[Any]]) -> list[URLPattern | URLResolver]:
    router = routers.SimpleRouter(trailing_slash=False, use_regex_path=False)
    for name, viewset in viewsets_by_prefix.items():
        prefix = name.replace("_", "-")
        router.register(prefix, viewset, basename=prefix)
    return list(router.urls)
