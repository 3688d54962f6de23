"""Django's own error answers: pages for people, and problem details under /api/."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from django.views import defaults

from reins.core.api import problem_details


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path_info.startswith("/api/"):
        return problem_details(HTTPStatus.BAD_REQUEST, "The request is malformed, or its host is not in REINS_URL.")
    return defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    if request.path_info.startswith("/api/"):
        return problem_details(HTTPStatus.INTERNAL_SERVER_ERROR, "Reins failed. The cause is in the web server's log.")
    return defaults.server_error(request)
