"""Why a call failed. Messages name a host and port, never a path, a query or a header's value."""


class HttpError(Exception):
    """`sent` is false only when no byte of the request left. `transient` says that trying again may help."""

    transient = False

    def __init__(self, message: str, *, sent: bool = True, transient: bool | None = None) -> None:
        super().__init__(message)
        self.sent = sent
        if transient is not None:
            self.transient = transient


class EgressRefused(HttpError):
    pass


class Unreachable(HttpError):
    """No connection could be made, or it broke before the answer was complete."""

    transient = True


class TimedOut(HttpError):
    transient = True


class Aborted(HttpError):
    pass


class AnswerTooLarge(HttpError):
    pass
