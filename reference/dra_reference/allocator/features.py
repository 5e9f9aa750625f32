"""The feature gates that change allocation."""

from collections.abc import Mapping
from typing import NamedTuple, Self

GATE_OF = {
    "admin_access": "DRAAdminAccess",
    "prioritized_list": "DRAPrioritizedList",
    "device_taints": "DRADeviceTaints",
    "partitionable_devices": "DRAPartitionableDevices",
    "consumable_capacity": "DRAConsumableCapacity",
    "binding_conditions": "DRADeviceBindingConditions",
}


class Features(NamedTuple):
    """With a feature off, claims that need it are refused and devices that need it are left alone.

    Two are simply ignored when off: a taint does not block, and a shareable device goes to one claim.
    """

    admin_access: bool = True
    prioritized_list: bool = True
    device_taints: bool = True
    partitionable_devices: bool = True
    consumable_capacity: bool = True
    binding_conditions: bool = True

    @classmethod
    def from_gates(cls, gates: Mapping[str, bool]) -> Self:
        """A gate that is not mentioned is on."""
        return cls(**{feature: gates.get(gate, True) for feature, gate in GATE_OF.items()})
