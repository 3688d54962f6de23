from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from django.utils.translation import gettext as _
from msgspec import Meta

from reins.core.errors import Problem
from tools.registry.transports.base import Transport, Url, url_problems

if TYPE_CHECKING:
    from tools.registry.spec import ToolSpec


class Mcp(Transport):
    url: Url
    tool: Annotated[str, Meta(min_length=1, max_length=500)]  # as the server names it
    definition: dict[str, Any]  # as the server listed it
    server_version: Annotated[str, Meta(max_length=200)] | None = None

    def address(self, base_url: str | None) -> str:
        """A server has one endpoint, so an environment gives the whole of it."""
        return base_url or self.url

    def problems(self, tool: "ToolSpec") -> Iterator[Problem]:
        yield from url_problems("mcp.url", self.url)
        if self.definition.get("name") != self.tool:
            yield Problem("mcp.definition", _("This is not the tool's definition. Connect the server to pin it."))
