"""A request's body: JSON, a form, multipart or text."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from urllib3 import encode_multipart_formdata
from urllib3.fields import RequestField

from reins.core.specs import Spec
from tools.registry.transports.http_parameters import Styled, as_text

MediaType = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9.+_-]+/[A-Za-z0-9.+_-]+( ?;[ -~]*)?\Z", max_length=200)]
Format = Literal["json", "form", "multipart", "text"]


def format_of(media_type: str) -> Format:
    essence = media_type.partition(";")[0].strip().lower()
    if essence.endswith(("/json", "+json")):
        return "json"
    if essence == "application/x-www-form-urlencoded":
        return "form"
    return "multipart" if essence == "multipart/form-data" else "text"


class Field(Styled, kw_only=True):
    """One field of a form or a multipart body."""

    file: bool = False
    media_type: MediaType | None = None

    def parts(self, name: str, value: Any) -> Iterator[RequestField]:
        if self.style or self.explode is not None:
            values = [(key, self.delimiter.join(map(as_text, items))) for key, items in self.pairs(name, value)]
        else:
            is_whole = not isinstance(value, list) or (format_of(self.media_type or "") == "json" and not self.file)
            values = [(name, each) for each in ([value] if is_whole else value) if each is not None]
        for key, each in values:
            implied = "application/json" if isinstance(each, dict | list) else None
            part = RequestField(key, as_text(each), filename=key if self.file else None)
            part.make_multipart(content_type=self.media_type or ("application/octet-stream" if self.file else implied))
            yield part


class Body(Spec):
    media_type: MediaType = "application/json"
    argument: str | None = None  # the one that is the whole body; otherwise the arguments are its fields
    optional: bool = False  # with nothing to put in it, no body is sent
    fields: dict[str, Field] = {}

    def encode(self, value: Any) -> tuple[bytes, str]:
        """The bytes and their Content-Type."""
        kind = format_of(self.media_type)
        if kind == "json":
            return msgspec.json.encode(value), self.media_type
        if kind == "text":
            return as_text(value).encode(), self.media_type
        fields = [(self.fields.get(name) or Field(), name, item) for name, item in value.items()]
        if kind == "multipart":
            return encode_multipart_formdata([part for field, name, item in fields for part in field.parts(name, item)])
        pairs = (text for field, name, item in fields for _, text in field.encoded(name, item))
        return "&".join(pairs).encode(), self.media_type
