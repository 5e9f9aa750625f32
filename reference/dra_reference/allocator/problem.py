"""Allocation with Kubernetes taken out: numbered devices, wants, rules and budgets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dra_reference.allocator.budgets import Amounts
from dra_reference.allocator.masks import Mask
from dra_reference.allocator.schemes import Schemes


class View(NamedTuple):
    """An attribute as one request sees it."""

    attribute: str
    expression: str = ""
    """Set if the request derives it (KEP-6080)."""


class Rule(NamedTuple):
    """A constraint as it binds one request. Its devices all have a value in common, or no two of them do."""

    claim: int
    number: int
    view: View
    distinct: bool

    @property
    def attribute(self) -> str:
        return self.view.attribute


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

    def under(self, rule: Rule) -> Rule | None:
        """Its own rule for the same constraint, which may have another view."""
        return next((own for own in self.rules if own[:2] == rule[:2]), None)

    def competes_with(self, other: "Want") -> bool:
        """Admin access ignores other claims, but one claim never gets an exclusive device twice."""
        return self.claim == other.claim or not (self.admin or other.admin)


class Supply(NamedTuple):
    """The devices of one node."""

    shareable: Mask
    groups: Mapping[View, Sequence[Mask]]
    """The devices that have each value. All views of an attribute list the same values in the same order."""
    counters: Mapping[int, Amounts]
    """What a device will draw when it gets its first holder."""
    left: Amounts
    schemes: Sequence[Schemes] = ()
