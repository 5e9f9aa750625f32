"""Whether a pod may use a claim that is allocated already."""

from dra_api.types import AllocatedDevice, Allocation, DeviceStatus, ResourceClaim
from dra_reference.allocator import Inventory
from dra_reference.taints import NO_EXECUTE, blocking_taints, format_taint


def eviction_threat(allocation: Allocation, inventory: Inventory) -> str | None:
    """A taint that would get a new pod evicted at once. NoSchedule only guards new allocations."""
    for result in allocation.devices.results:
        device = inventory.device(result.driver, result.pool, result.device)
        for taint in blocking_taints(device.taints if device else (), result.tolerations):
            if taint.effect == NO_EXECUTE:
                return f"device {_name(result)} has untolerated taint {format_taint(taint)}"
    return None


def binding_failure(claim: ResourceClaim, allocation: Allocation) -> str | None:
    """A failure condition that a driver has set to True (KEP-5007)."""
    for result in allocation.devices.results:
        for condition in result.binding_failure_conditions:
            if _is_true(condition, result, claim):
                return f"device binding failed: {_name(result)} reports {condition}"
    return None


def unmet_binding_condition(claim: ResourceClaim, allocation: Allocation) -> str | None:
    for result in allocation.devices.results:
        for condition in result.binding_conditions:
            if not _is_true(condition, result, claim):
                return f"{condition} of device {_name(result)}"
    return None


def _is_true(condition: str, result: AllocatedDevice, claim: ResourceClaim) -> bool:
    return any(
        (each.type, each.status) == (condition, "True")
        for status in claim.status.devices
        if (_name(status), status.share_id) == (_name(result), result.share_id)
        for each in status.conditions or ()
    )


def _name(result: AllocatedDevice | DeviceStatus) -> str:
    return f"{result.driver}/{result.pool}/{result.device}"
