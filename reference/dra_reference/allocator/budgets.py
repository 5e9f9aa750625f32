"""Shared counters (KEP-4815) and consumable capacity (KEP-5075): both are budgets that devices draw on."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from dra_api.quantity import Quantity, parse_quantity
from dra_api.types import Capacity

NANO = 10**9


class Budget(NamedTuple):
    owner: tuple[str, str, str | int]
    """A driver and a pool, and the name of a counter set or the index of a shareable device."""
    name: str

    @property
    def is_counter(self) -> bool:
        return isinstance(self.owner[-1], str)


Amounts = Mapping[Budget, int]
"""In nanos, so that all arithmetic is exact."""


@lru_cache(maxsize=4096)
def nanos(quantity: Quantity) -> int:
    return int(parse_quantity(quantity) * NANO)


def affordable(cost: Amounts, left: Amounts) -> bool:
    return all(amount <= left[budget] for budget, amount in cost.items())


def qualified(name: str, driver: str) -> str:
    return name if "/" in name else f"{driver}/{name}"


def consumption(capacity: Capacity, requested: int | None, *, fractions: bool = True) -> int | None:
    """What one share takes: the request rounded up as the policy says, or None if the policy forbids it."""
    policy = capacity.request_policy
    if requested is None:
        return nanos(capacity.value if policy is None or policy.default is None else policy.default)
    if policy and policy.valid_values:
        return min((value for value in map(nanos, policy.valid_values) if value >= requested), default=None)
    if policy and (allowed := policy.valid_range):
        lowest = nanos(allowed.min)
        amount = max(requested, lowest)
        if allowed.step is not None and (step := nanos(allowed.step)) > 0 and requested >= lowest:
            if not fractions:
                lowest, step, amount = (each + -each % NANO for each in (lowest, step, amount))
            amount += (lowest - amount) % step
        return amount if allowed.max is None or amount <= nanos(allowed.max) else None
    return requested
