"""How the API reads bodies, pages lists and reports errors."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from http import HTTPStatus
from typing import IO, Any

import msgspec
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions, pagination, parsers, renderers, serializers
from rest_framework.response import Response

from reins.core.db.fields import MONEY
from reins.core.documents import load_json, load_yaml
from reins.core.errors import Invalid, Problem, Refusal, TooLarge, TooMany

_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=str)


def _read(stream: IO[bytes]) -> bytes:
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise TooLarge(f"The body is larger than {limit // 1_000_000} MB.")
    return data


class JsonParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        body = load_json(_read(stream))
        if not isinstance(body, dict):
            raise Invalid.at("", "The body must be a JSON object.")
        return body


class YamlParser(parsers.BaseParser):
    media_type = "*/*"  # curl sends a form's type unless told otherwise, and JSON is YAML too

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        return load_yaml(_read(stream))


class JsonRenderer(renderers.BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else _encoder.encode(data)


class MoneyField(serializers.DecimalField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**MONEY, coerce_to_string=False, **options)

    def to_representation(self, value: Any) -> Any:
        return Decimal(f"{Decimal(value).normalize():f}")


class Body(serializers.Serializer[Any]):
    """A request body in which a misspelt field is an error."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise exceptions.ValidationError({name: ["There is no such field."] for name in sorted(unknown)[:20]})
        return super().to_internal_value(data)


class Pages(pagination.CursorPagination):
    page_size = 50
    page_size_query_param = "limit"
    max_page_size = 200
    ordering = "-id"

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {"results": schema, "next": {"type": "string", "format": "uri", "nullable": True}}
        return {"type": "object", "required": ["results", "next"], "properties": properties}


class ProblemSerializer(serializers.Serializer[Problem]):
    document = serializers.CharField(allow_blank=True)
    field = serializers.CharField(allow_blank=True)
    message = serializers.CharField()


class ProblemDetailsSerializer(serializers.Serializer[Any]):
    type = serializers.CharField()
    title = serializers.CharField()
    status = serializers.IntegerField()
    detail = serializers.CharField()
    errors = ProblemSerializer(many=True)  # type: ignore[assignment]


def _flatten(detail: Any, path: str = "") -> Iterator[Problem]:
    if isinstance(detail, dict):
        for key, item in detail.items():
            yield from _flatten(item, path if key == "non_field_errors" else f"{path}.{key}".lstrip("."))
    elif isinstance(detail, list):
        for item in detail:
            yield from _flatten(item, path)
    else:
        yield Problem(path, str(detail))


def problem_details(status: int, detail: str, problems: tuple[Problem, ...] = ()) -> HttpResponse:
    """RFC 9457."""
    title = HTTPStatus(status).phrase
    body = {"type": "about:blank", "title": title, "status": int(status), "detail": detail, "errors": problems}
    return HttpResponse(_encoder.encode(body), status=status, content_type="application/problem+json")


def refuse(error: Refusal | exceptions.APIException | Http404) -> HttpResponse:
    if isinstance(error, exceptions.ValidationError):
        error = Invalid(*_flatten(error.detail))
    if isinstance(error, Http404):
        return problem_details(HTTPStatus.NOT_FOUND, "Not found.")
    if isinstance(error, Refusal):
        response = problem_details(error.status, str(error), error.problems)
        if isinstance(error, TooMany):
            response["Retry-After"] = error.retry_after
        return response
    response = problem_details(error.status_code, str(error.detail))
    if error.status_code == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    if isinstance(error, exceptions.Throttled):
        response["Retry-After"] = str(getattr(error, "wait", None) or 1)
    return response


@csrf_exempt
def no_such_call(request: HttpRequest) -> HttpResponse:
    return problem_details(HTTPStatus.NOT_FOUND, "Not found. Paths have no trailing slash, and ids are UUIDs.")
