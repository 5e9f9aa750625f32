"""Feature gates, under the names that Kubernetes uses."""

import difflib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from dra_api.errors import InputError
from dra_api.releases import GATES, Version

log = logging.getLogger(__name__)

DRA = "DynamicResourceAllocation"
ADMIN_ACCESS = "DRAAdminAccess"
ADMIN_ATTRIBUTES = "DRAAdminControlledDeviceAttributes"
BINDING_CONDITIONS = "DRADeviceBindingConditions"
CONSUMABLE_CAPACITY = "DRAConsumableCapacity"
DEVICE_STATUS = "DRAResourceClaimDeviceStatus"
FILTER_TIMEOUT = "DRASchedulerFilterTimeout"
PARTITIONABLE_DEVICES = "DRAPartitionableDevices"
PRIORITIZED_LIST = "DRAPrioritizedList"
QUEUEING_HINTS = "SchedulerQueueingHints"
TAINT_RULES = "DRADeviceTaintRules"
TAINTS = "DRADeviceTaints"

# Each gate that is implemented, and the gate without which it does nothing. That one comes first.
_DEPENDS_ON = {
    QUEUEING_HINTS: None,
    DRA: None,
    ADMIN_ACCESS: DRA,
    ADMIN_ATTRIBUTES: DRA,
    CONSUMABLE_CAPACITY: DRA,
    DEVICE_STATUS: DRA,
    BINDING_CONDITIONS: DEVICE_STATUS,
    FILTER_TIMEOUT: DRA,
    PARTITIONABLE_DEVICES: DRA,
    PRIORITIZED_LIST: DRA,
    TAINTS: DRA,
    TAINT_RULES: TAINTS,
}
KNOWN = tuple(sorted({*GATES, *_DEPENDS_ON}))


@dataclass(frozen=True)
class Gates:
    """The gates that are on: `if gates.TAINTS in enabled`."""

    on: frozenset[str] = frozenset()

    def __contains__(self, name: str) -> bool:
        return name in self.on

    @classmethod
    def all_on(cls) -> Self:
        return cls(frozenset(_DEPENDS_ON))

    @classmethod
    def resolve(cls, given: Mapping[str, bool], server: Version) -> Self:
        """A gate that is not given has the default of the API server's release."""
        on: set[str] = set()
        for name, parent in _DEPENDS_ON.items():
            if not given.get(name, _default(name, server)):
                continue
            if parent is None or parent in on:
                on.add(name)
            elif name in given:
                log.warning("feature gate %s stays off, because %s is off", name, parent)
        for name in sorted(given.keys() - _DEPENDS_ON.keys()):
            if given[name]:
                log.warning("feature gate %s stays off: the reference does not implement it", name)
        return cls(frozenset(on))


def parse_gates(text: str) -> dict[str, bool]:
    """Reads `A=true,B=false`."""
    given = {}
    for setting in filter(None, map(str.strip, text.split(","))):
        name, _, value = (part.strip() for part in setting.partition("="))
        if value.lower() not in ("true", "false"):
            raise InputError(f"cannot read feature gate {setting!r}; write NAME=true or NAME=false")
        if name not in KNOWN and (close := difflib.get_close_matches(name, KNOWN, n=1, cutoff=0.9)):
            raise InputError(f"unknown feature gate {name!r}; did you mean {close[0]}?")
        given[name] = value.lower() == "true"
    return given


def _default(name: str, server: Version) -> bool:
    if name in (TAINT_RULES, FILTER_TIMEOUT) and not GATES[name].exists(server):
        return True  # Rules came with DRADeviceTaints, and an endless search helps nobody.
    return name in GATES and GATES[name].on_by_default(server)
