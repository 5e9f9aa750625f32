"""Finds the node for some claims, and for the pod that uses them, with the scheduler's own checks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from time import monotonic
from typing import NamedTuple

from dra_api.kinds import NODE, POD, Kind
from dra_api.types import Metadata, ResourceClaim
from dra_reference.allocator import Allocator, Countdown, Funnel, Placement, Reason, Refusal
from dra_reference.gates import Gates
from dra_reference.kubectl.state import State
from dra_reference.nodes import can_use
from dra_reference.scheduler import Check, Filter, Node, Plugin, Pod, Settings, Unfit, Wait
from dra_reference.scheduler.plugins.admission import SchedulingGates
from dra_reference.scheduler.plugins.devices import Devices, usability
from dra_reference.scheduler.plugins.node_fit import NodeAffinity, NodeTaints
from dra_reference.scheduler.plugins.pod_affinity import PodAffinity
from dra_reference.scheduler.plugins.resources import NodeResources
from dra_reference.scheduler.search import Chosen, choose_node

_SETTINGS = Settings(Gates.all_on())
_SEARCH_SECONDS = 10.0
"""For the selectors and searches of one claim or pod, over all nodes."""


class Verdict(NamedTuple):
    node: str | None = None
    placement: Placement | None = None
    """Of the claims that are not allocated yet."""
    refusals: Mapping[Refusal, Sequence[str]] = {}
    """The nodes on which each occurred. No nodes: it holds everywhere."""
    objections: Mapping[str, int] = {}
    """How many nodes the pod cannot use, devices aside, for each reason. Zero: the pod itself is held up."""
    funnels: Sequence[Funnel] = ()

    @property
    def unknown(self) -> bool:
        """No node was found, but one that was not searched to the end might do."""
        return any(refusal.reason is Reason.TIMEOUT for refusal in self.refusals)


class Placer:
    def __init__(self, state: State) -> None:
        self._state = state
        self._plugins = [
            plugin(_SETTINGS)
            for plugin in (SchedulingGates, NodeAffinity, NodeTaints, _KnownResources, PodAffinity)
        ]
        present: dict[Kind, Sequence[object]] = {
            POD: [each.pod for each in state.objects.pods if not each.finished],
            NODE: state.objects.nodes,
        }
        for interest in (interest for plugin in self._plugins for interest in plugin.interests()):
            for each in present.get(interest.kind, ()):
                interest.handle(None, each)

    def place(self, claims: Sequence[ResourceClaim], pod: Pod | None = None) -> Verdict:
        plugins = [*self._plugins, _Allocated(self._state, claims)] if pod else []
        pod = pod or Pod(Metadata())
        checks = [plugin.check(pod, self._state.nodes) for plugin in plugins]
        if held_up := [check.message for check in checks if isinstance(check, Unfit | Wait)]:
            return Verdict(objections=dict.fromkeys(held_up, 0))
        countdown = Countdown(_SEARCH_SECONDS, monotonic)
        pending = [claim for claim in claims if not claim.status.allocation]
        allocator = Allocator(self._state.inventory, pending, countdown=countdown)
        if allocator.refusal:
            return Verdict(refusals={allocator.refusal: []})

        eligible, objections = self._eligible([check for check in checks if isinstance(check, Check)])
        search = _Search(allocator, countdown, eligible)
        chosen = choose_node(pod, [*plugins, search], self._state.nodes, search.hopeful)
        if fatal := [refusal for refusal in search.refusals if refusal.fatal]:
            return Verdict(refusals={fatal[0]: []})
        countdown.share_among(1)
        views = [node.metadata for node in eligible]
        if not isinstance(chosen, Chosen):
            return Verdict(None, None, search.refusals, objections, allocator.funnels(views) if views else ())
        placement = search.placements[chosen.node.metadata.name]
        return Verdict(
            chosen.node.metadata.name,
            placement,
            funnels=allocator.funnels(views) if any(placement.ranks) else (),
        )

    def _eligible(self, checks: Sequence[Check]) -> tuple[list[Node], Counter[str]]:
        eligible = []
        objections: Counter[str] = Counter()
        for node in self._state.nodes.values():
            verdicts = (check.judge(node) for check in checks)
            if unfit := next((each for each in verdicts if isinstance(each, Unfit)), None):
                objections[unfit.message] += 1
            else:
                eligible.append(node)
        return eligible, objections


class _Search(Plugin, Check):
    """Screens every node first, so that a failing selector is found wherever it fails."""

    name, weight = Devices.name, Devices.weight

    def __init__(self, allocator: Allocator, countdown: Countdown, nodes: Sequence[Node]) -> None:
        self._allocator, self._countdown = allocator, countdown
        self.refusals: dict[Refusal, list[str]] = {}
        self.placements: dict[str, Placement] = {}
        bounds = {}
        for node in nodes:
            bound = allocator.screen(node.metadata)
            if isinstance(bound, Refusal):
                self.refusals.setdefault(bound, []).append(node.metadata.name)
            else:
                bounds[node.metadata.name] = bound
        self.hopeful = sorted(bounds, key=lambda name: -bounds[name])
        self.best_score = max(bounds.values(), default=0)
        self._nodes_left = len(bounds)

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Check:
        return self

    def judge(self, node: Node) -> Unfit | int:
        self._countdown.share_among(self._nodes_left)
        self._nodes_left -= 1
        outcome = self._allocator.allocate(node.metadata, timeout=None)
        if isinstance(outcome, Refusal):
            self.refusals.setdefault(outcome, []).append(node.metadata.name)
            return Unfit(outcome.message, everywhere=outcome.fatal)
        self.placements[node.metadata.name] = outcome
        return outcome.score


class _Allocated(Plugin):
    """A claim that is allocated already ties the pod to the nodes that reach its devices."""

    name = "allocated-claims"

    def __init__(self, state: State, claims: Sequence[ResourceClaim]) -> None:
        self._state = state
        self._held = {
            claim.metadata.name: claim.status.allocation for claim in claims if claim.status.allocation
        }

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Check | Unfit:
        for name, allocation in self._held.items() if self._state.features.device_taints else ():
            if threat := usability.eviction_threat(allocation, self._state.inventory):
                return Unfit(f"claim {name} is allocated, but {threat}")

        def objection(node: Node) -> str | None:
            apart = (name for name, held in self._held.items() if not can_use(node.metadata, held))
            return next((f"node(s) cannot reach the devices of claim {name}" for name in apart), None)

        return Filter(objection)


class _KnownResources(NodeResources):
    """A node from a file may not say what it has, and is then taken to have enough."""

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Check:
        fits = super().check(pod, nodes)

        def objection(node: Node) -> str | None:
            verdict = fits.judge(node) if node.status.allocatable else None
            return verdict.message if isinstance(verdict, Unfit) else None

        return Filter(objection)
