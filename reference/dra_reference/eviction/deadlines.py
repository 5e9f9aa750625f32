"""Which pods NoExecute taints evict, and when (KEP-5055). Pure functions."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from dra_api.kinds import POD_GROUP
from dra_api.types import (
    AllocatedDevice,
    DeviceClass,
    DeviceTaintRule,
    Metadata,
    ResourceClaim,
    ResourceSlice,
    Taint,
    Toleration,
    Value,
)
from dra_reference.eviction.devices import DeviceId, TaintIndex
from dra_reference.taints import NO_EXECUTE, tolerates


class PodClaim(Value, frozen=True):
    resource_claim_name: str = ""


class SchedulingGroup(Value, frozen=True):
    pod_group_name: str = ""


class PodSpec(Value, frozen=True):
    node_name: str = ""
    scheduling_group: SchedulingGroup | None = None
    resource_claims: tuple[PodClaim, ...] = ()


class PodStatus(Value, frozen=True):
    phase: str = ""
    resource_claim_statuses: tuple[PodClaim, ...] = ()


class Pod(Value, frozen=True):
    """All that eviction reads of a pod."""

    metadata: Metadata
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()


class Cause(NamedTuple):
    """One taint on one device that a claim does not tolerate for ever."""

    deadline: datetime
    taint: Taint
    rule: DeviceTaintRule | None
    """None for a taint that the driver published."""
    device: DeviceId
    claim: str
    """`namespace/name`."""


class Eviction(NamedTuple):
    pod: Metadata
    causes: tuple[Cause, ...]
    """Never empty; the earliest first."""

    @property
    def deadline(self) -> datetime:
        return self.causes[0].deadline


class Preview(NamedTuple):
    """What a rule would do with effect NoExecute."""

    published: tuple[DeviceId, ...]
    """The selected devices that are in a current slice."""
    allocated: tuple[DeviceId, ...]
    """The selected devices that a claim holds, whether or not they are still published."""
    evictions: tuple[Eviction, ...]


def taint_deadline(taint: Taint, tolerations: Iterable[Toleration], now: datetime) -> datetime | None:
    """When this taint evicts a consumer with these tolerations; None for never.

    `now` stands in for a missing timeAdded.
    """
    if taint.effect != NO_EXECUTE:
        return None
    limits = []
    for toleration in tolerations:
        if tolerates(toleration, taint):
            # The API ignores tolerationSeconds unless the toleration names NoExecute.
            if toleration.toleration_seconds is None or toleration.effect != NO_EXECUTE:
                return None
            limits.append(max(toleration.toleration_seconds, 0))
    try:
        return (taint.time_added or now) + timedelta(seconds=min(limits, default=0))
    except OverflowError:  # After the year 9999.
        return None


def pod_eviction(
    pod: Pod, claims: Iterable[ResourceClaim], taints: TaintIndex, now: datetime
) -> Eviction | None:
    """The eviction of a pod for which `claims` are reserved, if one is called for."""
    if not is_running(pod):
        return None
    causes = []
    for claim in claims:
        for result in allocated_devices(claim):
            device = DeviceId.of(result)
            for taint, rule in taints.on(device):
                # The allocation's copy of the tolerations counts, because it says which subrequest won.
                if deadline := taint_deadline(taint, result.tolerations, now):
                    causes.append(Cause(deadline, taint, rule, device, claim.metadata.key))
    causes.sort(key=lambda each: (each.deadline, each.device, each.claim, each.taint.key))
    return Eviction(pod.metadata, tuple(causes)) if causes else None


def plan_evictions(
    pods: Iterable[Pod],
    claims: Iterable[ResourceClaim],
    slices: Iterable[ResourceSlice],
    rules: Iterable[DeviceTaintRule] = (),
    classes: Iterable[DeviceClass] = (),
    *,
    now: datetime,
) -> list[Eviction]:
    """Every eviction that is due or pending, the earliest first. `slices` are as published, not merged."""
    return _evictions(pods, claims, TaintIndex(slices, rules, classes), now)


def preview_rule(
    rule: DeviceTaintRule,
    pods: Iterable[Pod],
    claims: Iterable[ResourceClaim],
    slices: Iterable[ResourceSlice],
    classes: Iterable[DeviceClass] = (),
    *,
    now: datetime,
) -> Preview:
    """What this rule alone evicts. One with another effect is taken as edited to NoExecute `now`."""
    if rule.spec.taint.effect != NO_EXECUTE:
        taint = replace(rule.spec.taint, effect=NO_EXECUTE, time_added=now)
        rule = replace(rule, spec=replace(rule.spec, taint=taint))
    claims = list(claims)
    taints = TaintIndex(slices, [rule], classes, drivers_taints=False)
    in_use = {DeviceId.of(result) for claim in claims for result in allocated_devices(claim)}
    return Preview(
        published=tuple(sorted(taints.published_devices(rule))),
        allocated=tuple(sorted(device for device in in_use if taints.on(device))),
        evictions=tuple(_evictions(pods, claims, taints, now)),
    )


def allocated_devices(claim: ResourceClaim) -> tuple[AllocatedDevice, ...]:
    return claim.status.allocation.devices.results if claim.status.allocation else ()


def consumer_uids(claim: ResourceClaim) -> list[str]:
    """The pods that use a claim, however they came by it: by name, template or extended resource."""
    return [each.uid for each in claim.status.reserved_for if (each.api_group, each.resource) == ("", "pods")]


def consumer_keys(claim: ResourceClaim) -> list[str]:
    """The UIDs of its pods, and `namespace/name` of its PodGroups: pods know those by name alone."""
    groups = (
        f"{claim.metadata.namespace}/{each.name}"
        for each in claim.status.reserved_for
        if (each.api_group, each.resource) == (POD_GROUP.group, POD_GROUP.plural)
    )
    return [*consumer_uids(claim), *groups]


def group_key(pod: Pod) -> str:
    """Empty if it is in no group."""
    group = pod.spec.scheduling_group
    return f"{pod.metadata.namespace}/{group.pod_group_name}" if group else ""


def claims_in_use(pod: Pod, reserved_for: Callable[[str], Iterable[ResourceClaim]]) -> list[ResourceClaim]:
    """`reserved_for` takes one of `consumer_keys`. Of its group's claims, a pod uses those that it lists."""
    claims = list(reserved_for(pod.metadata.uid))
    if group := group_key(pod):
        listed = {
            each.resource_claim_name for each in pod.spec.resource_claims + pod.status.resource_claim_statuses
        }
        claims += [
            each for each in reserved_for(group) if each.metadata.name in listed and each not in claims
        ]
    return claims


def is_running(pod: Pod) -> bool:
    """Bound to a node, and neither finished nor on its way out. It need not have started yet."""
    finished = pod.status.phase in ("Succeeded", "Failed")
    return bool(pod.spec.node_name) and not finished and not pod.metadata.deletion_timestamp


def _evictions(
    pods: Iterable[Pod], claims: Iterable[ResourceClaim], taints: TaintIndex, now: datetime
) -> list[Eviction]:
    reserved: dict[str, list[ResourceClaim]] = {}
    for claim in claims:
        for key in consumer_keys(claim):
            reserved.setdefault(key, []).append(claim)
    evictions = (
        pod_eviction(pod, claims_in_use(pod, lambda key: reserved.get(key, ())), taints, now) for pod in pods
    )
    return sorted(filter(None, evictions), key=lambda each: (each.deadline, each.pod.key))
