"""CPU, memory, the number of pods and other countable resources of a node."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from dra_api.kinds import NODE, POD
from dra_api.quantity import Quantity, parse_quantity
from dra_reference.scheduler.framework import Check, Filter, Interest, Plugin, Settings, Wake, on_change
from dra_reference.scheduler.objects import Node, Pod, PodSpec

Amounts = Counter[str]
"""In thousandths, by resource name."""


class NodeResources(Plugin):
    name = "node-resources"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._used: defaultdict[str, Amounts] = defaultdict(Counter)

    def interests(self) -> Sequence[Interest]:
        return [Interest(POD, self._count), Interest(NODE, on_change(lambda node: node.status.allocatable))]

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Check:
        wanted = [(name, amount) for name, amount in requests(pod.spec).items() if amount]

        def objection(node: Node) -> str | None:
            used: Mapping[str, int] = self._used.get(node.metadata.name, {})
            for name, amount in wanted:
                if used.get(name, 0) + amount > _thousandths(node.status.allocatable.get(name, 0)):
                    return "Too many pods" if name == "pods" else f"Insufficient {name}"
            return None

        return Filter(objection)

    def _count(self, old: Pod | None, new: Pod | None) -> Wake:
        if old and new and old.spec == new.spec:
            return False
        if new and new.spec.node_name:
            self._used[new.spec.node_name].update(requests(new.spec))
        if not (old and (node := old.spec.node_name)):
            return False
        self._used[node] -= requests(old.spec)
        if not self._used[node]:
            del self._used[node]
        return True


def requests(spec: PodSpec) -> Amounts:
    """The most that the pod needs at any one time. Init containers run in turn, but sidecars stay."""
    running: Amounts = Counter()
    peak: Amounts = Counter()
    for container in spec.init_containers:
        with_it = running + _amounts(container.resources.requests)
        peak |= with_it
        if container.restart_policy == "Always":
            running = with_it
    for container in spec.containers:
        running.update(_amounts(container.resources.requests))
    total = Counter({**(peak | running), **_amounts(spec.resources.requests), "pods": 1000})
    total.update(_amounts(spec.overhead))
    return total


def _amounts(quantities: Mapping[str, Quantity]) -> Amounts:
    return Counter({name: _thousandths(quantity) for name, quantity in quantities.items()})


@lru_cache(maxsize=4096)
def _thousandths(quantity: Quantity) -> int:
    return math.ceil(parse_quantity(quantity) * 1000)
