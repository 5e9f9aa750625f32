"""Allocation with Kubernetes taken out: numbered devices, wants, rules and budgets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dra_reference.allocator.budgets import Amounts
from dra_reference.allocator.masks import Mask


class Rule(NamedTuple):
    """A constraint of a claim. All devices under it have the same value, or all have different ones."""

    claim: int
    number: int
    attribute: str
    distinct: bool


class Want(NamedTuple):
    """`need` different devices out of `devices`."""

    devices: Mask
    need: int
    claim: int
    admin: bool
    rules: frozenset[Rule]
    shares: Mapping[int, Amounts]
    """What it takes from each shareable device."""

    def within(self, devices: Mask) -> "Want":
        return Want(self.devices & devices, *self[1:])

    def competes_with(self, other: "Want") -> bool:
        """Admin access ignores other claims, but one claim never gets an exclusive device twice."""
        return self.claim == other.claim or not (self.admin or other.admin)


class Supply(NamedTuple):
    """The devices of one node."""

    shareable: Mask
    groups: Mapping[str, Sequence[Mask]]
    """For each attribute under a rule, the devices that have each of its values."""
    counters: Mapping[int, Amounts]
    """What a device will draw when it gets its first holder."""
    left: Amounts
