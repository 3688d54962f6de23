from typing import Any

from csp.decorators import csp_replace
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from reins.core.errors import Refusal
from tenants.pages import ActionPage, Page, TemplatePage
from tools.credentials import actions, services, signing
from tools.credentials.models import Connection
from tools.credentials.outside import ReachesOut


@require_safe
def jwks(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"keys": [signing.public_key()]})


# Browsers apply `form-action` to the redirect to the provider too.
@method_decorator(csp_replace({"form-action": None}), "dispatch")
class Connections(TemplatePage):
    template_name = "credentials/connections.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(rows=services.overview(self.actor))

    def post(self, request: HttpRequest) -> HttpResponse:
        return redirect(actions.consent_url(request.POST.get("service", ""), actor=self.actor))


class Callback(ReachesOut, Page):
    def get(self, request: HttpRequest) -> HttpResponse:
        state, code = request.GET.get("state", ""), request.GET.get("code", "")
        connection = self.outside(lambda: actions.redeem(state, code, actor=self.actor))
        actions.connect(connection, actor=self.actor)
        messages.success(request, _("Connected your account at %(service)s.") % {"service": connection})
        return redirect("connections")

    def refused(self, refusal: Refusal) -> HttpResponse:
        messages.error(self.request, str(refusal))
        return redirect("connections")


class Disconnect(ActionPage):
    queryset = Connection.objects.all()

    def perform(self) -> str:
        actions.disconnect(self.object, actor=self.actor)
        return _("Disconnected your account at %(service)s.") % {"service": self.object}
