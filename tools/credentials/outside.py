"""Outside I/O for a page or an API call, both of which otherwise run in one transaction."""

from collections.abc import Callable
from concurrent.futures import Future
from http import HTTPStatus
from typing import Any, TypeVar

from django.db import connection
from django.http import HttpRequest, HttpResponseBase
from django.views import View

from reins.core.errors import Refusal
from reins.core.http import HttpError

T = TypeVar("T")


class NoAnswer(Refusal):
    status = HTTPStatus.BAD_GATEWAY


class _Leave(Exception):
    def __init__(self, work: Callable[[], Any]) -> None:
        self.work = work


class ReachesOut(View):
    """The handler runs up to `outside` and is rolled back. The work is then done, and the handler runs again."""

    _outcome: Future[Any] | None = None

    def outside(self, work: Callable[[], T]) -> T:
        if self._outcome is None:
            raise _Leave(work)
        result: T = self._outcome.result()
        return result

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return super().dispatch(request, *args, **kwargs)
        except _Leave as leave:
            work = leave.work
        if not connection.in_atomic_block:
            connection.close()
        self._outcome = Future()
        try:
            self._outcome.set_result(work())
        except Refusal as refusal:
            self._outcome.set_exception(refusal)
        except HttpError as error:
            self._outcome.set_exception(NoAnswer(str(error)))
        return super().dispatch(request, *args, **kwargs)
