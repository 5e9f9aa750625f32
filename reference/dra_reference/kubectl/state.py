"""What follows from the objects: the merged slices, the inventory, who holds what, and the nodes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from dra_api.types import AllocatedDevice, Device, ResourceClaim, SliceSpec
from dra_reference import gates
from dra_reference.allocator import Features, Inventory
from dra_reference.gates import OPTIONAL_OPERATIONS
from dra_reference.kubectl.objects import Objects
from dra_reference.nodes import NodeView
from dra_reference.scheduler import Node
from dra_reference.tracker import MergedSlice, merge

DeviceKey = tuple[str, str, str]
ANY_NODE = ""
"""The name of the one node that is assumed when nothing names any."""


class Holder(NamedTuple):
    claim: ResourceClaim
    result: AllocatedDevice


class State:
    def __init__(self, objects: Objects, feature_gates: Mapping[str, bool], *, live: bool) -> None:
        """A gate that is not given is on."""
        self.objects = objects
        self.live = live
        self.features = Features.from_gates(feature_gates)
        self.rules_apply = self.features.device_taints and feature_gates.get(gates.TAINT_RULES, True)
        self.patches_apply = feature_gates.get(gates.ADMIN_ATTRIBUTES, True)

    @cached_property
    def slices(self) -> list[MergedSlice]:
        """Those of each pool's newest generation, by driver and pool."""
        newest: dict[tuple[str, str], int] = {}
        for spec in (each.spec for each in self.objects.slices):
            newest[_pool(spec)] = max(spec.pool.generation, newest.get(_pool(spec), spec.pool.generation))
        current = [
            each for each in self.objects.slices if each.spec.pool.generation == newest[_pool(each.spec)]
        ]
        return merge(
            sorted(current, key=lambda each: _pool(each.spec)),
            self.objects.rules if self.rules_apply else (),
            self.objects.patches if self.patches_apply else (),
            self.objects.classes,
        )

    @cached_property
    def inventory(self) -> Inventory:
        inventory = Inventory(self.features)
        for device_class in self.objects.classes:
            inventory.set_class(device_class)
        for each in self.slices:
            inventory.set_slice(each.merged)
        for claim in self.objects.claims:
            if claim.status.allocation:
                inventory.hold(claim.metadata.key, claim.status.allocation)
        return inventory

    @cached_property
    def holders(self) -> dict[DeviceKey, list[Holder]]:
        holders = defaultdict(list)
        for claim in self.objects.claims:
            for result in claim.status.allocation.devices.results if claim.status.allocation else ():
                holders[result.driver, result.pool, result.device].append(Holder(claim, result))
        return dict(holders)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """The Node objects, or without any, the nodes that the slices name."""
        if self.objects.nodes:
            return {node.metadata.name: node for node in self.objects.nodes}
        names = sorted({name for each in self.slices for name in _nodes_named(each.merged.spec)})
        return {
            name: Node(NodeView(name, {"kubernetes.io/hostname": name}, (OPTIONAL_OPERATIONS,)))
            for name in names or [ANY_NODE]
        }

    def warnings(self) -> Iterator[str]:
        """What keeps devices from being seen as their owners intend."""
        yield from (pool.flaw.message for pool in self.inventory.pools() if pool.flaw)
        faults = defaultdict(list)
        for fault in (fault for each in self.slices for fault in each.faults):
            faults[fault.override.metadata.name].append(fault)
        for name, own in faults.items():
            _, device, error = own[0]
            yield f"the filter of {name} fails on {len(own)} of the devices; on {device}: {error}"


def _pool(spec: SliceSpec) -> tuple[str, str]:
    return spec.driver, spec.pool.name


def _nodes_named(spec: SliceSpec) -> Iterator[str]:
    places: tuple[Device | SliceSpec, ...] = spec.devices if spec.per_device_node_selection else (spec,)
    for place in places:
        if place.node_name:
            yield place.node_name
        for term in place.node_selector.node_selector_terms if place.node_selector else ():
            by_label = (each for each in term.match_expressions if each.key == "kubernetes.io/hostname")
            for requirement in (*term.match_fields, *by_label):
                yield from requirement.values if requirement.operator == "In" else ()
