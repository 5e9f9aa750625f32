"""What can go wrong in getting a binary."""

from dra_api.errors import DraError


class BinaryError(DraError):
    """A binary could not be provided, and no other source may be tried."""


class UnavailableError(BinaryError):
    """One source is out of reach or lacks the program. The next may have it."""


class BrokenOffError(UnavailableError):
    """A download began and did not end. Trying again may help."""


class ChecksumError(BinaryError):
    """What arrived is not what was published."""
