"""Lay DeviceTaintRules (KEP-5055) and ResourceSlicePatches (KEP-5027) over slices. Pure functions."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from dra_api.types import (
    Attribute,
    Capacity,
    Device,
    DeviceClass,
    DeviceTaintRule,
    ResourceSlice,
    ResourceSlicePatch,
)
from dra_reference.tracker.filters import FilterFault, Override, Selection, select

V = TypeVar("V")


class Origins(NamedTuple):
    """Where the differences between a published and a merged device came from."""

    rules: tuple[DeviceTaintRule, ...]
    """Each added its taint. They follow the driver's own taints, in this order."""
    attributes: Mapping[str, tuple[ResourceSlicePatch, ...]]
    """By full name, the patches that set or remove it. The first one wins."""
    capacity: Mapping[str, tuple[ResourceSlicePatch, ...]]


class MergedSlice(NamedTuple):
    published: ResourceSlice
    merged: ResourceSlice
    """The very same object as `published` if nothing selects any of its devices."""
    origins: Mapping[str, Origins]
    """By name, for the devices that a rule or a patch selects."""
    faults: tuple[FilterFault, ...]


def merge(
    slices: Iterable[ResourceSlice],
    rules: Iterable[DeviceTaintRule] = (),
    patches: Iterable[ResourceSlicePatch] = (),
    classes: Iterable[DeviceClass] = (),
) -> list[MergedSlice]:
    """The slices as the scheduler sees them, in the order given."""
    overrides: list[Override] = [*rules, *patches]
    by_name = {each.metadata.name: each for each in classes}
    return [
        merge_slice(slice, [(each, select_in_slice(each, slice, by_name)) for each in overrides])
        for slice in slices
    ]


def select_in_slice(
    override: Override, slice: ResourceSlice, classes: Mapping[str, DeviceClass]
) -> Selection:
    return select(override, slice.spec.driver, slice.spec.pool.name, slice.spec.devices, classes)


def merge_slice(slice: ResourceSlice, selections: Iterable[tuple[Override, Selection]]) -> MergedSlice:
    """Apply selections that are known already. Evaluates no filter."""
    selecting: dict[str, list[Override]] = {}
    faults: list[FilterFault] = []
    for override, selection in sorted(selections, key=lambda pair: _precedence(pair[0])):
        faults += selection.faults
        for name in selection.devices:
            selecting.setdefault(name, []).append(override)
    if not selecting:
        return MergedSlice(slice, slice, {}, tuple(faults))
    origins = {name: _origins(overrides) for name, overrides in selecting.items()}
    devices = tuple(
        _merge_device(slice.spec.driver, device, origins[device.name]) if device.name in origins else device
        for device in slice.spec.devices
    )
    merged = replace(slice, spec=replace(slice.spec, devices=devices))
    return MergedSlice(slice, merged, origins, tuple(faults))


def _precedence(override: Override) -> tuple[int, float, str, str]:
    """Highest priority first, then the oldest.

    Creation times have whole seconds only, so the name decides what is left: every instance then agrees,
    whatever order it saw them in. An object from a file has no time yet and counts as the youngest.
    """
    created = override.metadata.creation_timestamp
    age = created.timestamp() if created else math.inf
    if isinstance(override, DeviceTaintRule):
        return 0, age, override.metadata.name, override.api_version
    return -override.spec.devices.priority, age, override.metadata.name, ""


def _origins(overrides: list[Override]) -> Origins:
    attributes: dict[str, tuple[ResourceSlicePatch, ...]] = {}
    capacity: dict[str, tuple[ResourceSlicePatch, ...]] = {}
    for patch in overrides:
        if isinstance(patch, ResourceSlicePatch):
            for name in patch.spec.devices.attributes:
                attributes[name] = (*attributes.get(name, ()), patch)
            for name in patch.spec.devices.capacity:
                capacity[name] = (*capacity.get(name, ()), patch)
    return Origins(
        tuple(each for each in overrides if isinstance(each, DeviceTaintRule)), attributes, capacity
    )


def _merge_device(driver: str, device: Device, origins: Origins) -> Device:
    attributes = dict(device.attributes) if origins.attributes else device.attributes
    for name, (winner, *_) in origins.attributes.items():
        _take(attributes, driver, name)
        value = winner.spec.devices.attributes[name]
        if value.null is None:
            attributes[name] = Attribute(
                **{field: getattr(value, field) for field in Attribute.__struct_fields__}
            )

    capacity = dict(device.capacity) if origins.capacity else device.capacity
    for name, (winner, *_) in origins.capacity.items():
        published, patched = _take(capacity, driver, name), winner.spec.devices.capacity[name]
        # How a device may be shared remains the driver's business.
        capacity[name] = Capacity(patched.value, published.request_policy if published else None)

    taints = device.taints + tuple(rule.spec.taint for rule in origins.rules)
    return replace(device, attributes=attributes, capacity=capacity, taints=taints)


def _take(values: dict[str, V], driver: str, full_name: str) -> V | None:
    """Remove a name in both spellings: a driver may leave out its own domain."""
    short = values.pop(full_name.removeprefix(f"{driver}/"), None)
    return values.pop(full_name, short)
