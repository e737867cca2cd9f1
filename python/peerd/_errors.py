class Error(Exception):
    """Anything that goes wrong with peerd. Its text names the cause and the fix."""


class DaemonUnavailable(Error):
    """The daemon cannot be started or reached, or has gone."""


class RequestError(Error):
    """The daemon has refused a request, or could not carry it out."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class CallEnded(Error):
    """The call is over."""
