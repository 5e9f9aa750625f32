"""Look up the taints of a device by its name.

The scheduler's merged slices cannot answer this: a rule also evicts from a device whose slice is gone, and
each rule's status needs to know which taints are its own.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from dra_api.types import AllocatedDevice, Device, DeviceClass, DeviceTaintRule, ResourceSlice, Taint
from dra_reference.tracker.filters import select

PoolId = tuple[str, str]
"""Driver and pool."""
_Names = tuple[str | None, ...]
"""A selector's driver, pool and device."""


class DeviceId(NamedTuple):
    driver: str
    pool: str
    device: str

    @classmethod
    def of(cls, result: AllocatedDevice) -> Self:
        return cls(result.driver, result.pool, result.device)

    def __str__(self) -> str:
        return "/".join(self)


class TaintIndex:
    """Slices as published, rules and classes. A lookup costs the same however many of them there are."""

    def __init__(
        self,
        slices: Iterable[ResourceSlice] = (),
        rules: Iterable[DeviceTaintRule] = (),
        classes: Iterable[DeviceClass] = (),
        *,
        drivers_taints: bool = True,
    ) -> None:
        """Without `drivers_taints`, only the taints of rules are found."""
        self.classes = {each.metadata.name: each for each in classes}
        self._drivers_taints = drivers_taints
        self._slices: dict[PoolId, dict[str, ResourceSlice]] = {}
        self._current_devices: dict[PoolId, dict[str, Device]] = {}  # Filled when first asked for.
        self._rules: dict[_Names, list[DeviceTaintRule]] = {}
        for slice in slices:
            self.add_slice(slice)
        for rule in rules:
            self.add_rule(rule)

    def on(self, device: DeviceId) -> list[tuple[Taint, DeviceTaintRule | None]]:
        """Each taint of the device, with the rule that adds it or None for the driver."""
        published = self._devices((device.driver, device.pool)).get(device.device)
        found: list[tuple[Taint, DeviceTaintRule | None]] = []
        if published and self._drivers_taints:
            found += [(taint, None) for taint in published.taints]
        if self._rules:
            for names in itertools.product(*((name, None) for name in device)):
                for rule in self._rules.get(names, ()):
                    if self._passes_expressions(rule, device, published):
                        found.append((rule.spec.taint, rule))
        return found

    def published_devices(self, rule: DeviceTaintRule) -> Iterator[DeviceId]:
        """The devices of current slices that a rule selects."""
        for driver, pool in self._slices:
            devices = (device for slice in self._current((driver, pool)) for device in slice.spec.devices)
            for name in select(rule, driver, pool, devices, self.classes).devices:
                yield DeviceId(driver, pool, name)

    def slices(self) -> list[ResourceSlice]:
        return [slice for pool in self._slices.values() for slice in pool.values()]

    def add_slice(self, slice: ResourceSlice) -> None:
        self._slices.setdefault(pool_of(slice), {})[slice.metadata.name] = slice
        self._current_devices.pop(pool_of(slice), None)

    def remove_slice(self, slice: ResourceSlice) -> None:
        pool = pool_of(slice)
        self._slices.get(pool, {}).pop(slice.metadata.name, None)
        self._current_devices.pop(pool, None)
        if not self._slices.get(pool):
            self._slices.pop(pool, None)

    def add_rule(self, rule: DeviceTaintRule) -> None:
        if names := _names(rule):
            self._rules.setdefault(names, []).append(rule)

    def remove_rule(self, rule: DeviceTaintRule) -> None:
        """`rule` is as it was added."""
        if names := _names(rule):
            self._rules[names].remove(rule)
            if not self._rules[names]:
                del self._rules[names]

    def _passes_expressions(self, rule: DeviceTaintRule, device: DeviceId, published: Device | None) -> bool:
        criteria = rule.spec.device_selector
        if criteria is None or (criteria.device_class_name is None and not criteria.selectors):
            return True  # Names can be compared without a slice. Classes and expressions cannot.
        candidates = [published] if published else []
        return bool(select(rule, device.driver, device.pool, candidates, self.classes).devices)

    def _devices(self, pool: PoolId) -> dict[str, Device]:
        if pool not in self._slices:
            return {}
        if pool not in self._current_devices:
            self._current_devices[pool] = {
                device.name: device for slice in self._current(pool) for device in slice.spec.devices
            }
        return self._current_devices[pool]

    def _current(self, pool: PoolId) -> Iterator[ResourceSlice]:
        slices = self._slices[pool].values()
        newest = max(slice.spec.pool.generation for slice in slices)
        return (slice for slice in slices if slice.spec.pool.generation == newest)


def pool_of(slice: ResourceSlice) -> PoolId:
    return slice.spec.driver, slice.spec.pool.name


def _names(rule: DeviceTaintRule) -> _Names | None:
    criteria = rule.spec.device_selector
    return None if criteria is None else (criteria.driver, criteria.pool, criteria.device)
