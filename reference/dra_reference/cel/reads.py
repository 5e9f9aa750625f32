"""What a selector looks at. Devices that agree on that get one verdict, whatever their serial numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dra_api.types import Device

OWN_DOMAIN = ""
"""Stands for `device.driver` used as a domain."""

Name = tuple[str, str]
"""A domain, and the name of an attribute or capacity in it."""


class Lookalikes(NamedTuple):
    fingerprint: tuple[Any, ...]
    """Begins with the attributes, in the order of their `spellings`."""
    example: Device
    members: int
    """Bit n is set if the nth device belongs here."""


class Reads(NamedTuple):
    attributes: tuple[Name, ...] = ()
    capacities: tuple[Name, ...] = ()
    everything: bool = False
    """The names are not known beforehand, as when a selector loops over them."""

    def group(self, driver: str, devices: Sequence[Device]) -> list[Lookalikes]:
        """Sorts devices into groups that a selector with these reads cannot tell apart."""
        attributes, capacities = spellings(self.attributes, driver), spellings(self.capacities, driver)
        members: dict[tuple[Any, ...], int] = {}
        for index, device in enumerate(devices):
            seen = (
                (*device.attributes.items(), *device.capacity.items())
                if self.everything
                else (*map(device.attributes.get, attributes), *map(device.capacity.get, capacities))
            )
            fingerprint = (*seen, driver, device.allow_multiple_allocations)
            members[fingerprint] = members.get(fingerprint, 0) | 1 << index
        return [Lookalikes(key, devices[mask.bit_length() - 1], mask) for key, mask in members.items()]


def spellings(names: Sequence[Name], driver: str) -> list[str]:
    """The keys under which a slice may hold these names: a driver may leave out its own domain."""
    qualified = [f"{domain or driver}/{name}" for domain, name in names]
    return [name for domain, name in names if domain in (OWN_DOMAIN, driver)] + qualified
