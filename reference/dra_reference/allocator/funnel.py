"""Counts where the cluster's devices fall out for one option, to tell a person why a claim is pending."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from dra_api.types import Taint
from dra_reference.allocator import sieve
from dra_reference.allocator.countdown import Tick
from dra_reference.allocator.inventory import Inventory
from dra_reference.allocator.masks import Mask, members
from dra_reference.allocator.node_devices import NodeDevices
from dra_reference.allocator.options import Option
from dra_reference.allocator.outcomes import Refusal
from dra_reference.allocator.pools import Pool
from dra_reference.allocator.sieve import Stage
from dra_reference.nodes import NodeView
from dra_reference.taints import blocking_taints


class Funnel(NamedTuple):
    claim: str
    request: str
    device_class: str
    need: int | None
    """None for all devices."""
    fell: dict[Stage, int]
    """Each device counts at the first stage that it fails. At NODE fall those that `node` cannot reach."""
    left: int
    node: str
    """The node on which most are left."""
    taints: tuple[Taint, ...]
    """Those behind Stage.TAINT."""
    busy: tuple[tuple[str, str, str], ...]
    """Driver, pool and name of the devices at Stage.IN_USE."""
    flaws: tuple[Refusal, ...]
    """Of the pools at Stage.POOL."""
    constraints: tuple[str, ...]


def funnel(inventory: Inventory, option: Option, nodes: Sequence[NodeView], tick: Tick) -> Funnel:
    fell = Counter(dict.fromkeys(Stage, 0))
    taints: dict[Taint, None] = {}
    busy: list[tuple[str, str, str]] = []
    survivors: dict[Pool, Mask] = {}
    for pool in inventory.pools():
        fit, usage = sieve.fit(pool, option, tick), inventory.usage(pool)
        free = fit.tolerated & ~sieve.in_use(fit, option, usage)
        funded = free & ~sieve.starved(option, usage)
        survivors[pool] = funded & fit.comparable
        steps = (pool.everything, pool.usable, fit.in_class, fit.selected, fit.tolerated, free, funded)
        for stage, (before, after) in zip(Stage, pairwise((*steps, survivors[pool])), strict=False):
            fell[stage] += (before & ~after).bit_count()
        for index in members(fit.selected & ~fit.tolerated):
            taints |= dict.fromkeys(blocking_taints(pool.devices[index].taints, option.demand.tolerations))
        busy += [(*pool.id, pool.devices[index].name) for index in members(fit.tolerated & ~free)]

    counts = {node.name: _count(NodeDevices(inventory, node), option, survivors, tick) for node in nodes}
    best = max(counts, key=counts.__getitem__, default="")
    left, reachable = counts.get(best, (0, 0))
    fell[Stage.CONSTRAINT] += reachable - left
    fell[Stage.NODE] = sum(devices.bit_count() for devices in survivors.values()) - reachable
    return Funnel(
        option.claim.metadata.key,
        option.name,
        option.demand.device_class_name,
        None if option.wants_all else option.demand.count,
        dict(fell),
        left,
        best if reachable else "",
        tuple(taints),
        tuple(busy),
        tuple(pool.flaw for pool in survivors if pool.flaw),
        tuple(
            f"{'distinct' if r.distinct else 'match'}Attribute {r.attribute}" for r in sorted(option.rules)
        ),
    )


def _count(on_node: NodeDevices, option: Option, survivors: dict[Pool, Mask], tick: Tick) -> tuple[int, int]:
    """How many devices the option's constraints let it have together, and how many the node reaches."""
    devices = sum(
        (survivors[pool] & reachable & ~pool.barred_from(on_node.node)) << start
        for pool, reachable, _, start in on_node.parts
    )
    together = devices.bit_count()
    for rule in option.rules:
        sizes = [(group & devices).bit_count() for group in on_node.groups([rule.view], tick)[rule.view]]
        together = min(together, sum(map(bool, sizes)) if rule.distinct else max(sizes, default=0))
    return together, devices.bit_count()
