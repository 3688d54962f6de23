"""ASGI wrappers that refuse a connection before Django spends anything on it."""

from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from reins.core.api import problem_details

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]


def _header(scope: Scope, name: bytes) -> str:
    return next((value.decode("latin-1") for key, value in scope["headers"] if key == name), "")


def limit_bodies(application: Application) -> Application:
    """Django would write a whole body to disk before any view could look at its size."""

    async def refuse(send: Send, most: int) -> None:
        answer = problem_details(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The body is larger than {most // 10**6} MB.")
        headers = [(b"content-type", b"application/problem+json"), (b"content-length", b"%d" % len(answer.content))]
        await send({"type": "http.response.start", "status": answer.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": answer.content})

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        # Files are streamed to disk, and each upload has a limit of its own. Other bodies are read into memory.
        uploading = _header(scope, b"content-type").startswith("multipart/form-data")
        most = settings.MOST_UPLOAD_BYTES if uploading else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if int(_header(scope, b"content-length") or 0) > most:
            return await refuse(send, most)
        size = 0

        async def counted() -> Mapping[str, Any]:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size <= most:
                return message
            await refuse(send, most)
            return {"type": "http.disconnect"}

        return await application(scope, counted, send)

    return limited


async def refuse_socket(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    await send({"type": "websocket.close"})  # before it is accepted, this answers 403


def _is_own(origin: str, host: str) -> bool:
    public = urlsplit(settings.PUBLIC_URL.lower())
    own = {f"{public.scheme}://{public.netloc.removesuffix(':443' if public.scheme == 'https' else ':80')}"}
    if validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        own.add(f"{public.scheme}://{host}")  # the same server by another of its names, such as localhost
    return origin in own


def own_origin_only(application: Application) -> Application:
    """Channels' own validator takes any port of an allowed host, and cookies go to every port."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        admitted = _is_own(_header(scope, b"origin"), _header(scope, b"host"))
        await (application if admitted else refuse_socket)(scope, receive, send)

    return checked
