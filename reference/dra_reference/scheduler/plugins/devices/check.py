"""One attempt: searching each node for devices, and reserving those of the chosen node."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime

import msgspec

from dra_api.client import Client
from dra_api.types import Allocation, ResourceClaim
from dra_reference.allocator import Allocator, Countdown, Placement, Reason, Refusal
from dra_reference.gates import BINDING_CONDITIONS, FILTER_TIMEOUT
from dra_reference.nodes import can_use
from dra_reference.scheduler.framework import Check, Reservation, Settings, Unfit, Wake
from dra_reference.scheduler.objects import Node, Pod
from dra_reference.scheduler.plugins.devices import usability
from dra_reference.scheduler.plugins.devices.claim_writes import ClaimWriter
from dra_reference.scheduler.plugins.devices.ledger import Ledger

Users = Callable[[ResourceClaim], Collection[str]]
"""The UIDs of the pending pods that list a claim."""


class DeviceCheck(Check):
    """A node scores by the ranks of the alternatives that it can serve, then by whether they are ready."""

    def __init__(
        self,
        pod: Pod,
        claims: Mapping[str, ResourceClaim],
        ledger: Ledger,
        settings: Settings,
        node_count: int,
        users: Users,
    ) -> None:
        """`claims` are keyed by the names of the pod's entries."""
        self._pod = pod
        self._ledger = ledger
        self._users = users
        self._honours_conditions = BINDING_CONDITIONS in settings.gates
        limit = settings.filter_timeout if FILTER_TIMEOUT in settings.gates else None
        self._countdown = Countdown(limit, settings.clock)
        self._nodes_left = node_count + 1
        self._allocated = [(claim, held) for claim in claims.values() if (held := claim.status.allocation)]
        self._pending = {entry: claim for entry, claim in claims.items() if claim.status.allocation is None}
        self._placements: dict[str, Placement] = {}
        self.objection: Unfit | None = None
        """Set if no node can help."""
        if not self._pending:
            return
        pending = list(self._pending.values())
        self._allocator = Allocator(ledger.inventory, pending, countdown=self._countdown)
        if self._allocator.refusal:
            self.objection = Unfit(str(self._allocator.refusal))
            return
        self._findings = ledger.memory.findings(pending, list(self._pending))
        bound = self._findings.best_score(node_count)
        self._ideal = _score(self._allocator.best_score, ready=True)
        self.best_score = self._ideal if bound is None else bound
        # With two lists, a worse choice in the first can allow a much better one in the second.
        lists = sum(bool(each.first_available) for claim in pending for each in claim.spec.devices.requests)
        self._scores_only_fall = lists <= 1

    def judge(self, node: Node) -> Unfit | int:
        name = node.metadata.name
        self._nodes_left -= 1
        for claim, allocation in self._allocated:
            if not can_use(node.metadata, allocation):
                return unusable(
                    f"node(s) cannot reach the devices of claim {claim.metadata.name}", claim, self._pod
                )
        if not self._pending:
            return 0
        if refusal := self._findings.refusals.get(name):
            return refusal
        self._countdown.share_among(self._nodes_left)
        found = self._allocator.allocate(node.metadata, timeout=None)
        if isinstance(found, Refusal):
            return self._refuse(name, found)
        self._placements[name] = found
        results = (result for allocation in found.allocations for result in allocation.devices.results)
        score = _score(found.score, ready=not any(result.binding_conditions for result in results))
        self._findings.scores[name] = score if self._scores_only_fall else self._ideal
        return score

    def reserve(self, node: Node) -> Reservation:
        writers = [
            ClaimWriter(claim, self._pod)
            for claim, _ in self._allocated
            if not usability.is_reserved_for(claim, self._pod)
        ]
        allocations = list(self._allocated)
        if self._pending:
            placement = self._placements[node.metadata.name]
            for claim, found in zip(self._pending.values(), placement.allocations, strict=True):
                allocation = _stamped(found) if self._honours_conditions else found
                self._ledger.assume(claim, allocation)
                writers.append(ClaimWriter(claim, self._pod, allocation))
                allocations.append((claim, allocation))
        reservation = _ClaimReservation(writers, self._ledger, self._users)
        reservation.delays_binding = self._honours_conditions and any(
            usability.unmet_binding_condition(claim, allocation) for claim, allocation in allocations
        )
        return reservation

    def _refuse(self, node: str, refusal: Refusal) -> Unfit:
        if refusal.fatal:
            return Unfit(f"{refusal} (on node {node})", everywhere=True)
        if refusal.reason is Reason.TIMEOUT:
            # Refusals are remembered, so the next attempt has the time that they took for other nodes.
            return Unfit("timed out trying to allocate devices", unfinished=True)
        if refusal.reason is Reason.INVALID_POOL:
            unfit = Unfit(f"node(s) had invalid resource pools ({refusal.message})")
        else:
            # Generated claims differ in name only, so the pod's own name for the claim fits them all.
            entry = next(
                (name for name, claim in self._pending.items() if claim.metadata.key == refusal.claim), ""
            )
            where = "".join(
                f"{word} {name}: " for word, name in [("claim", entry), ("request", refusal.request)] if name
            )
            unfit = Unfit(f"cannot allocate all claims ({where}{refusal.message})")
        self._findings.refuse(node, unfit)
        return unfit


def unusable(message: str, claim: ResourceClaim, pod: Pod) -> Unfit:
    """The pod cannot use this allocation. The remedy is to let go, and free it if nobody else has it."""
    if usability.has_other_consumers(claim, pod) and not usability.is_reserved_for(claim, pod):
        return Unfit(message)
    return Unfit(message, remedy=lambda client: ClaimWriter(claim, pod).release(client, deallocate=True))


class _ClaimReservation(Reservation):
    def __init__(self, writers: Sequence[ClaimWriter], ledger: Ledger, users: Users) -> None:
        self._writers = writers
        self._ledger = ledger
        self._users = users

    def write(self, client: Client) -> None:
        for writer in self._writers:
            writer.write(client)

    def undo(self, client: Client) -> None:
        for writer in self._writers:
            writer.undo(client)

    def finish(self) -> Wake:
        freed = [self._ledger.finish(each.claim, each.outdated) for each in self._writers if each.allocation]
        return any(freed) or {
            uid for each in self._writers if each.allocation for uid in self._users(each.claim)
        }


def _score(ranks: int, *, ready: bool) -> int:
    """Devices without binding conditions are preferred (KEP-5007), but never at the cost of a rank."""
    return 2 * ranks + ready


def _stamped(allocation: Allocation) -> Allocation:
    return msgspec.structs.replace(allocation, allocation_timestamp=datetime.now(UTC).replace(microsecond=0))
