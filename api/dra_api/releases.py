"""What differs between Kubernetes releases, from 1.32 to 1.37. Later releases are taken to be like 1.37."""

import re
from typing import NamedTuple, Self

from dra_api.errors import InputError


class Version(NamedTuple):
    major: int
    minor: int
    patch: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `1.34`, `1.34.3` and vendors' forms such as `v1.36.2-eks-1` or `v1.35.1+k3s1`."""
        match = re.fullmatch(r"v?(\d+)\.(\d+)(?:\.(\d+))?(?:[-+].*)?", text.strip(), re.ASCII)
        if match is None:
            raise InputError(f"{text!r} is not a Kubernetes version; write it like 1.34 or 1.34.3")
        return cls(*(int(part or 0) for part in match.groups()))

    @property
    def release(self) -> str:
        return f"{self.major}.{self.minor}"

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


class Gate(NamedTuple):
    """The minors in which a feature gate appeared, became on by default, and was locked on."""

    added: int
    default_on: int | None = None
    locked: int | None = None

    def exists(self, version: Version) -> bool:
        return version.minor >= self.added

    def on_by_default(self, version: Version) -> bool:
        return self.default_on is not None and version.minor >= self.default_on

    def is_locked(self, version: Version) -> bool:
        return self.locked is not None and version.minor >= self.locked


GATES = {
    "DynamicResourceAllocation": Gate(26, 34, 35),
    "DRAAdminAccess": Gate(32, 34, 36),
    "DRAResourceClaimDeviceStatus": Gate(32, 33, 37),
    "DRAPrioritizedList": Gate(33, 34, 37),
    "DRADeviceTaints": Gate(33, 36, 38),
    "DRADeviceTaintRules": Gate(35, 37, 38),
    "DRAPartitionableDevices": Gate(33, 36),
    "DRAConsumableCapacity": Gate(34, 36),
    "DRADeviceBindingConditions": Gate(34, 36),
    "DRAExtendedResource": Gate(34, 36, 37),
    "DRASchedulerFilterTimeout": Gate(34, 34),
    "DRAResourceClaimGranularStatusAuthorization": Gate(36, 36),
    "DRAListTypeAttributes": Gate(36),
    "DRANodeAllocatableResources": Gate(36),
    "DRAResourcePoolStatus": Gate(36),
    "DRAWorkloadResourceClaims": Gate(36),
    "DRADerivedAttributes": Gate(37),
    "DRADeviceCompatibilityGroups": Gate(37),
    "DRAOptionalNodeOperations": Gate(37),
    "DRAPartitionableDevicesType": Gate(37),
    "DRAFractionalCapacityRange": Gate(37),
    "ResourceHealthStatus": Gate(31, 36),
    "ResourceHealthStatusMessage": Gate(36, 36),
    "KubeletPodResourcesDynamicResources": Gate(27, 34, 36),
    "SchedulerQueueingHints": Gate(28, 32, 34),
}


def resource_api_versions(version: Version) -> tuple[str, ...]:
    """The versions of resource.k8s.io that an API server of this release can be told to serve."""
    lifetimes = {"v1": (34, None), "v1beta2": (33, 42), "v1beta1": (32, 38), "v1alpha3": (31, None)}
    return tuple(
        name
        for name, (added, removed) in lifetimes.items()
        if version.minor >= added and (removed is None or version.minor < removed)
    )


def rule_gates(version: Version) -> tuple[str, ...]:
    """The gates that make a component act on DeviceTaintRules."""
    return ("DRADeviceTaints", "DRADeviceTaintRules") if version.minor >= 35 else ("DRADeviceTaints",)


def rules_select_by_class_and_cel(version: Version) -> bool:
    return version.minor in (33, 34)


def counters_need_own_slice(version: Version) -> bool:
    return version.minor >= 35


def max_devices_per_slice(version: Version, *, with_taints_or_counters: bool = False) -> int:
    return 64 if with_taints_or_counters and version.minor >= 35 else 128


def max_taints_per_device(version: Version) -> int:
    return 16 if version.minor >= 35 else 4


def max_consumers_per_claim(version: Version) -> int:
    return 32 if version == (1, 32, 0) else 256


def admin_access_label(version: Version) -> str | None:
    """The namespace label that allows admin access; None where no label is needed."""
    if version.minor <= 32:
        return None
    return "resource.k8s.io/admin-access" if version.minor == 33 else "resource.kubernetes.io/admin-access"
