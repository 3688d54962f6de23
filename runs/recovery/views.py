from typing import Any

from django.core.paginator import Paginator

from runs.recovery.holds import DEAD_LETTERS, HELD, holds
from tenants.pages import TemplatePage

PER_PAGE = 20


class Held(TemplatePage):
    template_name = "recovery/list.html"
    queryset = HELD

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        page = Paginator(self.queryset.visible_to(self.actor), PER_PAGE).get_page(self.request.GET.get("page"))
        return super().get_context_data(
            page=page,
            holds=holds(list(page)),
            dead=self.queryset is DEAD_LETTERS,
            held_count=HELD.visible_to(self.actor).count(),
            dead_count=DEAD_LETTERS.visible_to(self.actor).count(),
        )


class DeadLetters(Held):
    queryset = DEAD_LETTERS
