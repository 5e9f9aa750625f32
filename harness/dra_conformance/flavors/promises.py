"""Whether a flavor can run on its release, and which of its promises count there."""

from dra_api.errors import InputError
from dra_api.releases import GATES
from dra_conformance.flavors.model import Flavor
from dra_conformance.flavors.resolve import api_used_by, served_apis, wanted

_FEATURE_GATES = {
    "prioritized_list": "DRAPrioritizedList",
    "taints": "DRADeviceTaints",
    "eviction": "DRADeviceTaints",
    "partitionable_devices": "DRAPartitionableDevices",
    "consumable_capacity": "DRAConsumableCapacity",
    "binding_conditions": "DRADeviceBindingConditions",
    "extended_resources": "DRAExtendedResource",
}
_DEVICE_HEALTH_SINCE = 34  # Its gate is older: at first it covered only device plugins.


def promised(flavor: Flavor, target: str) -> set[str]:
    """The promises that this release and target are able to keep.

    A gate that is merely off excuses nothing: that is the mistake that promises are there to catch.
    """
    control_plane = (flavor.api_server, flavor.scheduler, flavor.controller_manager)
    oldest = min(wanted(flavor, override).version for override in control_plane)
    impossible = {feature for feature, gate in _FEATURE_GATES.items() if not GATES[gate].exists(oldest)}
    if oldest.minor < _DEVICE_HEALTH_SINCE:
        impossible.add("device_health")
    if target == "upstream":
        impossible.add("admin_attributes")
    else:
        impossible.add("extended_resources")
    return set(flavor.promises) - impossible


def obstacle(flavor: Flavor) -> str | None:
    """Why no working cluster can be made of the flavor, as after `--kubernetes` moved it; else None."""
    try:
        api_server, *clients = (wanted(flavor, override) for override in flavor.overrides)
    except InputError as error:
        return str(error)
    served = served_apis(flavor, api_server.version)
    if flavor.apis and not served:
        return f"flavor {flavor.name} serves {', '.join(flavor.apis)}, which {api_server.kubernetes} lacks"
    for client in clients:
        api = api_used_by(client.version)
        if client.effective_gates["DynamicResourceAllocation"] and api not in served:
            return (
                f"flavor {flavor.name} does not serve resource.k8s.io/{api}, "
                f"which the components of {client.version.release} use"
            )
    return None
