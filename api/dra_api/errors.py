"""The one exception tree. Each message names its cause, so a command prints it without a traceback."""


class DraError(Exception):
    """Base of every error that this project raises on purpose."""


class InputError(DraError):
    """A file, flag or value that the user gave cannot be used."""


class UnreachableError(DraError):
    """The API server did not answer."""


class NotServedError(DraError):
    """The cluster serves no version of a kind."""


class ApiError(DraError):
    """The API server refused a request."""

    def __init__(self, status: int, reason: str, message: str, fields: tuple[str, ...] = ()) -> None:
        super().__init__(status, reason, message, fields)
        self.status = status
        self.reason = reason
        self.message = message
        self.fields = fields
        """The paths that validation objected to."""

    def __str__(self) -> str:
        return f"{self.status} {self.reason}: {self.message}"


class NotFoundError(ApiError):
    """404."""


class ConflictError(ApiError):
    """409: the object exists already, or changed since it was read."""


class ExpiredError(ApiError):
    """410: the resource version is too old to watch from."""


def api_error(status: int, reason: str, message: str, fields: tuple[str, ...] = ()) -> ApiError:
    """The most specific error for an HTTP status."""
    specific = {404: NotFoundError, 409: ConflictError, 410: ExpiredError}
    return specific.get(status, ApiError)(status, reason, message, fields)
