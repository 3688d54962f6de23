from collections.abc import Callable
from typing import Any

from csp.middleware import CSPMiddleware, PolicyParts
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import patch_cache_control
from whitenoise.middleware import WhiteNoiseMiddleware

Handler = Callable[[HttpRequest], HttpResponseBase]


class StaticFiles(WhiteNoiseMiddleware):
    @staticmethod
    def serve(static_file: Any, request: HttpRequest) -> HttpResponse:  # type: ignore[override]
        """Whole, since under ASGI Django would buffer a file's stream anyway, and warn each time."""
        stream = WhiteNoiseMiddleware.serve(static_file, request)  # type: ignore[no-untyped-call]
        response = HttpResponse(stream.getvalue(), status=stream.status_code)
        response.headers = stream.headers
        if stream.file_to_stream:
            stream.file_to_stream.close()
        return response


class ContentSecurityPolicy(CSPMiddleware):
    def get_policy_parts(
        self, request: HttpRequest, response: HttpResponseBase, report_only: bool = False
    ) -> PolicyParts:
        parts = super().get_policy_parts(request, response, report_only)
        for prefix, directives in settings.CONTENT_SECURITY_POLICY_BY_PATH.items():
            if request.path_info.startswith(prefix) and not report_only:
                parts.replace = {**directives, **(parts.replace or {})}
        return parts


def never_stored(get_response: Handler) -> Handler:
    """Apart from static files, every answer is for one reader."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        patch_cache_control(response, no_store=True)
        return response

    return middleware
