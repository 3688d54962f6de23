"""Single values that pages read from a request."""

from uuid import UUID

from django.http import Http404, HttpRequest
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from reins.core.text import storable

LONGEST_NOTE = 2000


def id_in(request: HttpRequest, name: str) -> UUID | None:
    try:
        return UUID(request.GET[name]) if request.GET.get(name) else None
    except ValueError:
        raise Http404 from None


def note_in(request: HttpRequest, name: str) -> str:
    note = storable(request.POST.get(name, "")).strip()
    if len(note) > LONGEST_NOTE:
        raise Invalid.at(name, _("This may have at most 2,000 characters."))
    return note
