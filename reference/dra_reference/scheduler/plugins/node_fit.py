"""Plugins that compare a pod with a node's labels and taints."""

from collections.abc import Mapping, Sequence

from dra_api.kinds import NODE
from dra_api.types import Taint
from dra_reference.nodes import selects, term_selects
from dra_reference.scheduler.framework import Check, Interest, Plugin, Unfit, on_change
from dra_reference.scheduler.objects import Node, Pod
from dra_reference.taints import NO_SCHEDULE, blocking_taints, format_taint, tolerates

NOT_SELECTED = Unfit("node(s) didn't match Pod's node affinity/selector")
_CORDONED = Unfit("node(s) were unschedulable")
_CORDON = Taint("node.kubernetes.io/unschedulable", NO_SCHEDULE)


class NodeAffinity(Plugin):
    """`nodeSelector`, and required and preferred node affinity."""

    name = "node-affinity"

    def interests(self) -> Sequence[Interest]:
        return [Interest(NODE, on_change(lambda node: node.metadata.labels))]

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Check | None:
        affinity = pod.spec.affinity.node_affinity
        return (
            _AffinityCheck(pod) if pod.spec.node_selector or affinity.required or affinity.preferred else None
        )


class _AffinityCheck(Check):
    def __init__(self, pod: Pod) -> None:
        self._labels = pod.spec.node_selector.items()
        self._affinity = pod.spec.affinity.node_affinity
        self.best_score = sum(term.weight for term in self._affinity.preferred)

    def judge(self, node: Node) -> Unfit | int:
        view = node.metadata
        if not (self._labels <= view.labels.items() and selects(self._affinity.required, view)):
            return NOT_SELECTED
        return sum(term.weight for term in self._affinity.preferred if term_selects(term.preference, view))


class NodeTaints(Plugin):
    """Taints and cordons. Each untolerated PreferNoSchedule taint lowers the score."""

    name = "node-taints"

    def interests(self) -> Sequence[Interest]:
        return [Interest(NODE, on_change(lambda node: node.spec))]

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Check:
        return _TaintCheck(pod)


class _TaintCheck(Check):
    def __init__(self, pod: Pod) -> None:
        self._tolerations = pod.spec.tolerations

    def judge(self, node: Node) -> Unfit | int:
        if node.spec.unschedulable and not self._tolerates(_CORDON):
            return _CORDONED
        if not (taints := node.spec.taints):
            return 0
        if blocking := blocking_taints(taints, self._tolerations):
            return Unfit(f"node(s) had untolerated taint {format_taint(blocking[0])}")
        return -sum(taint.effect == "PreferNoSchedule" and not self._tolerates(taint) for taint in taints)

    def _tolerates(self, taint: Taint) -> bool:
        return any(tolerates(toleration, taint) for toleration in self._tolerations)
