"""Single values that pages read from a request."""

from uuid import UUID

from django.http import Http404, HttpRequest


def id_in(request: HttpRequest, name: str) -> UUID | None:
    try:
        return UUID(request.GET[name]) if request.GET.get(name) else None
    except ValueError:
        raise Http404 from None
