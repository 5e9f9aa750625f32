"""Which devices a rule or a patch selects.

A filter always sees a device as its driver published it. So no rule or patch depends on another, and each
can be evaluated alone.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dra_api.types import Device, DeviceClass, DeviceFilter, DeviceTaintRule, ResourceSlicePatch
from dra_reference.cel import SelectorError, compile_selector

Override = DeviceTaintRule | ResourceSlicePatch
"""What an administrator lays over the drivers' slices."""


class FilterFault(NamedTuple):
    """An expression gave no boolean for a device, which is therefore not selected."""

    override: Override
    device: str
    """`driver/pool/device`."""
    error: str


class Selection(NamedTuple):
    devices: frozenset[str] = frozenset()
    faults: tuple[FilterFault, ...] = ()


NOTHING = Selection()
_EVERY_DEVICE = DeviceFilter()


def filter_of(override: Override) -> DeviceFilter | None:
    """None selects nothing. That is a rule without a selector; a patch without a filter selects all."""
    if isinstance(override, DeviceTaintRule):
        return override.spec.device_selector
    return override.spec.devices.filter or _EVERY_DEVICE


def select(
    override: Override, driver: str, pool: str, devices: Iterable[Device], classes: Mapping[str, DeviceClass]
) -> Selection:
    """Those of a pool's `devices` that meet every criterion. A class that does not exist holds no device."""
    criteria = filter_of(override)
    if criteria is None or criteria.driver not in (None, driver) or criteria.pool not in (None, pool):
        return NOTHING
    selectors = criteria.selectors
    if criteria.device_class_name is not None:
        if criteria.device_class_name not in classes:
            return NOTHING
        selectors = classes[criteria.device_class_name].spec.selectors + selectors
    named = [device for device in devices if criteria.device in (None, device.name)]
    if not named:
        return NOTHING

    def fault(device: Device, error: SelectorError) -> FilterFault:
        return FilterFault(override, f"{driver}/{pool}/{device.name}", str(error))

    try:
        programs = [compile_selector(selector.cel.expression) for selector in selectors]
    except SelectorError as error:
        return Selection(faults=tuple(fault(device, error) for device in named))
    selected, faults = [], []
    for device in named:
        try:
            if all(program.matches(driver, device) for program in programs):
                selected.append(device.name)
        except SelectorError as error:
            faults.append(fault(device, error))
    return Selection(frozenset(selected), tuple(faults))
