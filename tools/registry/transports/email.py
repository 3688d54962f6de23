from typing import Annotated, Any, Literal

from msgspec import Meta

from tools.registry.transports.base import Transport

INPUT: dict[str, Any] = {"type": "object", "properties": {}}


class Email(Transport):
    host: Annotated[str, Meta(min_length=1, max_length=253)]
    sender: Annotated[str, Meta(max_length=254)]
    allowed_domains: Annotated[list[str], Meta(min_length=1, max_length=200)]
    port: Annotated[int, Meta(ge=1, le=65535)] = 587
    security: Literal["starttls", "tls", "none"] = "starttls"

    def address(self, base_url: str | None) -> str:
        return base_url or f"smtp://{self.host}:{self.port}"
