"""Whom a pod's claims are reserved for, and how an allocation that the pod cannot use is given up."""

from typing import NamedTuple

from dra_api.kinds import POD, POD_GROUP
from dra_api.types import Consumer, ResourceClaim
from dra_reference.scheduler.framework import Unfit
from dra_reference.scheduler.objects import Pod, PodClaim
from dra_reference.scheduler.plugins.devices.claim_writes import ClaimWriter
from dra_reference.scheduler.plugins.pod_groups import Groups


class Use(NamedTuple):
    claim: ResourceClaim
    consumers: tuple[Consumer, ...]
    """The pod or its group. Both, if the pod lists the claim twice and only one entry is the group's."""

    @property
    def missing(self) -> list[Consumer]:
        """Those for which the claim is not reserved yet."""
        reserved = {each.uid for each in self.claim.status.reserved_for}
        return [each for each in self.consumers if each.uid not in reserved]

    @property
    def has_other_consumers(self) -> bool:
        ours = {each.uid for each in self.consumers}
        return any(each.uid not in ours for each in self.claim.status.reserved_for)


def as_consumer(pod: Pod) -> Consumer:
    return Consumer(POD.plural, pod.metadata.name, pod.metadata.uid)


class Reservations:
    """A group's reservation covers pods that the claim does not list, so only the scheduler knows of them."""

    def __init__(self) -> None:
        self.groups = Groups()
        self._given_up: dict[str, str] = {}
        """By UID, the version at which a group's claim is being deallocated."""

    def consumer(self, pod: Pod, entry: PodClaim) -> Consumer:
        """The group, if it has exactly this entry too (KEP-5729)."""
        group = self.groups.of(pod)
        if group and entry in group.spec.resource_claims:
            return Consumer(POD_GROUP.plural, group.metadata.name, group.metadata.uid, POD_GROUP.group)
        return as_consumer(pod)

    def unusable(self, message: str, use: Use, pod: Pod) -> Unfit:
        """The pod cannot use this allocation. The remedy is to let go, and free it if nobody else has it."""
        writer, metadata = ClaimWriter(use.claim, use.consumers), use.claim.metadata
        if use.consumers == (as_consumer(pod),):
            if use.has_other_consumers and use.missing:
                return Unfit(message)
            return Unfit(message, remedy=lambda client: writer.release(client, deallocate=True))
        if use.has_other_consumers or not self.groups.is_idle(pod.group_key):
            return Unfit(message)
        self._given_up[metadata.uid] = metadata.resource_version
        return Unfit(message, remedy=writer.clear)

    def is_given_up(self, claim: ResourceClaim) -> bool:
        """No pod of the group may start on it: the write that frees the devices may be under way."""
        return self._given_up.get(claim.metadata.uid) == claim.metadata.resource_version

    def keep(self, claim: ResourceClaim) -> None:
        """The pod has found a node after all, or the claim is gone."""
        self._given_up.pop(claim.metadata.uid, None)
