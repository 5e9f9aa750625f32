"""The two answers of the allocator."""

from enum import StrEnum

import msgspec

from dra_api.types import Allocation

MAX_RESULTS = 32
MAX_ALTERNATIVES = 8


class Placement(msgspec.Struct, frozen=True):
    allocations: tuple[Allocation, ...]
    """One for each claim, in order."""
    ranks: tuple[int, ...] = ()
    """For each request with `firstAvailable`, the index of the alternative chosen."""

    @property
    def score(self) -> int:
        """Higher is better (KEP-4816)."""
        return sum(MAX_ALTERNATIVES - rank for rank in self.ranks)


class Reason(StrEnum):
    MISSING_CLASS = "MissingClass"
    FEATURE_DISABLED = "FeatureDisabled"
    INVALID_CLAIM = "InvalidClaim"
    SELECTOR_ERROR = "SelectorError"
    INCOMPLETE_POOL = "IncompletePool"
    INVALID_POOL = "InvalidPool"
    TOO_FEW_DEVICES = "TooFewDevices"
    TOO_MANY_RESULTS = "TooManyResults"
    CONSTRAINT = "Constraint"
    COUNTERS = "Counters"
    CONFLICT = "Conflict"
    TIMEOUT = "Timeout"


_FATAL = (Reason.MISSING_CLASS, Reason.FEATURE_DISABLED, Reason.INVALID_CLAIM, Reason.SELECTOR_ERROR)


class Refusal(msgspec.Struct, frozen=True):
    reason: Reason
    message: str
    claim: str = ""
    """`namespace/name`, if one claim is to blame."""
    request: str = ""

    @property
    def fatal(self) -> bool:
        """No other node should be tried."""
        return self.reason in _FATAL

    def __str__(self) -> str:
        where = ", ".join(f"{k} {v}" for k, v in (("claim", self.claim), ("request", self.request)) if v)
        return f"{where}: {self.message}" if where else self.message


class Refused(Exception):
    """Carries a refusal out of nested calls. It never leaves the package."""

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal
