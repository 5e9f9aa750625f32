"""What can go wrong in getting a binary."""

from dra_api.errors import DraError


class BinaryError(DraError):
    """A binary could not be provided."""


class DownloadError(BinaryError):
    """A package could not be fetched, or did not arrive whole. Trying again may help."""
