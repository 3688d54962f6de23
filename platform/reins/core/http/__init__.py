"""All outbound HTTP: guarded, bounded in time and size, and stoppable from another thread."""

from reins.core.http.client import request
from reins.core.http.errors import Aborted, AnswerTooLarge, EgressRefused, HttpError, TimedOut, Unreachable
from reins.core.http.response import Response
from reins.core.http.urls import check_url
from reins.core.http.watch import Abort

__all__ = [
    "Abort",
    "Aborted",
    "AnswerTooLarge",
    "EgressRefused",
    "HttpError",
    "Response",
    "TimedOut",
    "Unreachable",
    "check_url",
    "request",
]
