"""What a flavor asks of each component."""

from typing import NamedTuple

from dra_api.errors import InputError
from dra_api.releases import GATES, Version, resource_api_versions
from dra_conformance.binaries.pins import pinned_patch
from dra_conformance.flavors.model import Flavor, Override

OLDEST_RELEASE = Version(1, 32)
ADMIN_ATTRIBUTES_GATE = "DRAAdminControlledDeviceAttributes"
_DRA = "DynamicResourceAllocation"
# Each gate that the reference implements, after the gate without which it stays off.
_REFERENCE_GATES = {
    _DRA: None,
    ADMIN_ATTRIBUTES_GATE: _DRA,
    "DRAAdminAccess": _DRA,
    "DRAConsumableCapacity": _DRA,
    "DRAResourceClaimDeviceStatus": _DRA,
    "DRADeviceBindingConditions": "DRAResourceClaimDeviceStatus",
    "DRADeviceTaints": _DRA,
    "DRADeviceTaintRules": "DRADeviceTaints",
    "DRAPartitionableDevices": _DRA,
    "DRAPrioritizedList": _DRA,
    "DRASchedulerFilterTimeout": _DRA,
}


class Wanted(NamedTuple):
    """One component of a flavor."""

    kubernetes: str
    """`1.34.3`, or `1.36` where no patch is pinned and any will do."""
    feature_gates: dict[str, bool]
    """The ones to set: those that the flavor names and this release has."""

    @property
    def version(self) -> Version:
        return Version.parse(self.kubernetes)

    @property
    def gates_flag(self) -> str:
        """The value of `--feature-gates`."""
        return ",".join(f"{name}={str(on).lower()}" for name, on in sorted(self.feature_gates.items()))

    @property
    def effective_gates(self) -> dict[str, bool]:
        """With the release's defaults for the gates that are not set."""
        known = {name: gate for name, gate in GATES.items() if gate.exists(self.version)}
        return {name: gate.on_by_default(self.version) for name, gate in known.items()} | self.feature_gates


def wanted(flavor: Flavor, override: Override, version: Version | None = None) -> Wanted:
    """For a Kubernetes component, as in `wanted(flavor, flavor.scheduler)`.

    `version` is that of a binary from `--bin-dir`, which takes the place of the flavor's.
    """
    kubernetes = str(version) if version else _kubernetes(flavor, override)
    release = Version.parse(kubernetes)
    if release < OLDEST_RELEASE:
        raise InputError(
            f"flavor {flavor.name} needs Kubernetes {kubernetes}, "
            f"but {OLDEST_RELEASE.release} is the oldest that can be tested"
        )
    gates = {}
    for name, on in (flavor.feature_gates | override.feature_gates).items():
        gate = GATES.get(name)
        if name == ADMIN_ATTRIBUTES_GATE or (gate and not gate.exists(release)):
            continue
        if not (gate and gate.is_locked(release)):
            gates[name] = on
        elif not on:
            raise InputError(f"flavor {flavor.name} turns {name} off, which {release.release} has locked on")
    return Wanted(kubernetes, gates)


def wanted_of_reference(flavor: Flavor, override: Override) -> Wanted:
    """The reference takes the gates that the component it replaces would run with, and its own."""
    upstream = wanted(flavor, override)
    named = flavor.feature_gates | override.feature_gates
    asked = upstream.effective_gates | {
        name: named[name] for name in (ADMIN_ATTRIBUTES_GATE, "DRADeviceTaintRules") if name in named
    }
    gates: dict[str, bool] = {}
    for name, parent in _REFERENCE_GATES.items():
        if name in asked:
            gates[name] = asked[name] and (parent is None or gates.get(parent, False))
    return Wanted(upstream.kubernetes, gates)


def served_apis(flavor: Flavor, version: Version) -> tuple[str, ...]:
    """The versions of resource.k8s.io that an API server of `version` serves in this flavor."""
    asked = ("v1",) if flavor.apis is None else flavor.apis
    return tuple(api for api in resource_api_versions(version) if api in asked)


def api_used_by(version: Version) -> str:
    """The one version of resource.k8s.io that the components of a release speak."""
    return "v1" if version.minor >= 34 else "v1beta1"


def runtime_config(flavor: Flavor, version: Version) -> str:
    """The value of the API server's `--runtime-config`; empty where the flavor leaves the default."""
    if flavor.apis is None:
        return ""
    served = served_apis(flavor, version)
    return ",".join(
        f"resource.k8s.io/{api}={str(api in served).lower()}" for api in resource_api_versions(version)
    )


def _kubernetes(flavor: Flavor, override: Override) -> str:
    kubernetes = override.kubernetes or flavor.kubernetes
    if override.minors_behind:
        version = Version.parse(kubernetes)
        kubernetes = f"{version.major}.{max(0, version.minor - override.minors_behind)}"
    return pinned_patch(kubernetes)
