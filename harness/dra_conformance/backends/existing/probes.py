"""Tells an API server's gates without its metrics: a gate that is off makes it drop that gate's fields."""

import contextlib
from collections.abc import Callable

from dra_api import kinds
from dra_api.client import Client
from dra_api.errors import ApiError
from dra_api.kinds import Json
from dra_api.releases import Version, default_gates

_NAME = "probe.dra-conformance.dev"
_INVALID = 422
_COUNTERS = {"name": "set", "counters": {"units": {"value": "1"}}}


def probe_gates(client: Client, version: Version, namespace: str) -> dict[str, bool]:
    """Dry runs, and one unused claim in `namespace`. A gate that leaves no such trace gets its default."""
    slices, claims = client.resource(kinds.SLICE), client.resource(kinds.CLAIM, namespace)
    metadata = {"generateName": "probe-"}

    def slice_keeps(field: str, spec: Json) -> bool:
        pool = {"name": "probe", "generation": 1, "resourceSliceCount": 1}
        whole = {"driver": _NAME, "pool": pool, "allNodes": True, **spec}
        return _mentions(slices.create({"metadata": metadata, "spec": whole}, dryRun="All")["spec"], field)

    def device_keeps(field: str, value: object) -> bool:
        return slice_keeps(field, {"devices": [{"name": "device", field: value}]})

    def class_keeps(field: str, value: object) -> bool:
        sent = {"metadata": metadata, "spec": {field: value}}
        return _mentions(client.resource(kinds.CLASS).create(sent, dryRun="All")["spec"], field)

    def request_keeps(field: str, request: Json) -> bool:
        sent = {"metadata": metadata, "spec": {"devices": {"requests": [{"name": "request", **request}]}}}
        try:
            return _mentions(claims.create(sent, dryRun="All")["spec"], field)
        except ApiError as error:
            if error.status == _INVALID:  # Without the field, the request asks for nothing.
                return False
            raise

    def status_is_validated() -> bool:
        claim = claims.create({"metadata": metadata, "spec": {}})
        not_allocated = {"devices": [{"driver": _NAME, "pool": "probe", "device": "device"}]}
        try:
            return _mentions(
                claims.replace(claim | {"status": not_allocated}, "status", dryRun="All")["status"], "devices"
            )
        except ApiError as error:
            if error.status == _INVALID:
                return True
            raise

    probes: dict[str, Callable[[], bool]] = {
        "DynamicResourceAllocation": lambda: bool(client.served_versions(kinds.CLAIM)),
        "DRADeviceTaintRules": lambda: bool(client.served_versions(kinds.RULE)),
        "DRADeviceTaints": lambda: device_keeps("taints", [{"key": _NAME, "effect": "NoSchedule"}]),
        "DRAConsumableCapacity": lambda: device_keeps("allowMultipleAllocations", True),
        "DRADeviceBindingConditions": lambda: device_keeps("bindsToNode", True),
        "DRAPartitionableDevices": lambda: slice_keeps("sharedCounters", {"sharedCounters": [_COUNTERS]}),
        "DRAExtendedResource": lambda: class_keeps("extendedResourceName", f"{_NAME}/device"),
        "DRAPrioritizedList": lambda: request_keeps(
            "firstAvailable", {"firstAvailable": [{"name": "first", "deviceClassName": _NAME}]}
        ),
        "DRAAdminAccess": lambda: request_keeps(
            "adminAccess", {"exactly": {"deviceClassName": _NAME, "adminAccess": False}}
        ),
        "DRAResourceClaimDeviceStatus": status_is_validated,
    }
    gates = default_gates(version)
    for name in gates.keys() & probes.keys():
        with contextlib.suppress(ApiError):  # An admission policy may refuse the probe.
            gates[name] = probes[name]()
    return gates


def _mentions(value: object, field: str) -> bool:
    if isinstance(value, dict):
        return field in value or _mentions(list(value.values()), field)
    return isinstance(value, list) and any(_mentions(each, field) for each in value)
