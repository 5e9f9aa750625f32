"""The plugin itself: which events help which pods, and whether a pod's claims are ready to be looked at."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from dra_api.kinds import CLAIM, CLASS, NODE, POD, SLICE
from dra_api.types import Allocation, DeviceClass, ResourceClaim, ResourceSlice
from dra_reference.allocator import Features, Inventory
from dra_reference.gates import BINDING_CONDITIONS, KNOWN, TAINTS
from dra_reference.scheduler.framework import Check, Interest, Plugin, Settings, Unfit, Wait, Wake
from dra_reference.scheduler.objects import Node, Pod
from dra_reference.scheduler.plugins.devices import usability
from dra_reference.scheduler.plugins.devices.check import DeviceCheck, unusable
from dra_reference.scheduler.plugins.devices.ledger import Ledger

_MOST_CONSUMERS = 256


class Devices(Plugin):
    name = "devices"
    weight = 2

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._inventory = Inventory(Features.from_gates({name: name in settings.gates for name in KNOWN}))
        self._ledger = Ledger(self._inventory)
        self._pods_of_claim: defaultdict[str, set[str]] = defaultdict(set)

    def interests(self) -> Sequence[Interest]:
        return [
            Interest(POD, self._on_pod),
            Interest(NODE, self._on_node),
            Interest(CLAIM, self._on_claim),
            Interest(CLASS, self._on_class),
            Interest(SLICE, self._on_slice),
        ]

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Check | Unfit | Wait | None:
        claims: dict[str, ResourceClaim] = {}
        for entry, key, generated in _references(pod):
            found = self._find(pod, entry, key, generated)
            if not isinstance(found, ResourceClaim):
                return found
            if not any(found is other for other in claims.values()):
                claims[entry] = found
        if not claims:
            return None
        wait = None
        for claim in claims.values():
            verdict = claim.status.allocation and self._vet(pod, claim, claim.status.allocation)
            if isinstance(verdict, Unfit):
                return verdict
            wait = wait or verdict
        if wait and all(usability.is_reserved_for(claim, pod) for claim in claims.values()):
            return wait
        check = DeviceCheck(pod, claims, self._ledger, self.settings, len(nodes), self._users)
        return check.objection or check

    def _find(self, pod: Pod, entry: str, key: str | None, generated: bool) -> ResourceClaim | Unfit | Wait:
        if key is None:
            return Wait(f"its claim {entry} has not been generated yet")
        claim = self._ledger.get(key)
        if claim is None or claim.metadata.deletion_timestamp:
            # Not a verdict: a claim that was created just before its pod may still be on its way.
            state = "is being deleted" if claim else "does not exist"
            return Wait(f"ResourceClaim {key} {state}", event_reason="" if generated else "WaitingForClaim")
        owners = claim.metadata.owner_references
        if generated and not any(owner.controller and owner.uid == pod.metadata.uid for owner in owners):
            return Unfit(f"ResourceClaim {key} was not created for this pod (the pod is not its owner)")
        if self._ledger.is_being_allocated(claim):
            return Wait(f"ResourceClaim {key} is being allocated")
        return claim

    def _vet(self, pod: Pod, claim: ResourceClaim, allocation: Allocation) -> Unfit | Wait | None:
        """An allocated claim may be full, about to evict its pods, or waiting for its devices."""
        key, gates = claim.metadata.key, self.settings.gates
        if len(claim.status.reserved_for) >= _MOST_CONSUMERS and not usability.is_reserved_for(claim, pod):
            return Unfit(f"ResourceClaim {key} is in use by {_MOST_CONSUMERS} pods, the most allowed")
        if TAINTS in gates and (threat := usability.eviction_threat(allocation, self._inventory)):
            return unusable(f"ResourceClaim {key}: {threat}", claim, pod)
        if BINDING_CONDITIONS not in gates:
            return None
        if failure := usability.binding_failure(claim, allocation):
            return unusable(f"ResourceClaim {key}: {failure}", claim, pod)
        unmet = usability.unmet_binding_condition(claim, allocation)
        if unmet is None:
            return None
        timeout, stamp = self.settings.binding_timeout, allocation.allocation_timestamp
        left = timeout - (datetime.now(UTC) - stamp).total_seconds() if stamp else None
        if left is not None and left <= 0:
            problem = f"device binding timeout: {unmet} was not True within {timeout:g} s"
            return unusable(f"ResourceClaim {key}: {problem}", claim, pod)
        return Wait(f"waiting for binding condition {unmet}", left, "BindingConditionsPending")

    def _users(self, claim: ResourceClaim) -> set[str]:
        return self._pods_of_claim.get(claim.metadata.key, set())

    def _on_pod(self, old: Pod | None, new: Pod | None) -> Wake:
        if old and not old.spec.node_name:
            for key in _claim_keys(old):
                self._pods_of_claim[key].discard(old.metadata.uid)
                if not self._pods_of_claim[key]:
                    del self._pods_of_claim[key]
        if new and not new.spec.node_name:
            for key in _claim_keys(new):
                self._pods_of_claim[key].add(new.metadata.uid)
        return False

    def _on_node(self, old: Node | None, new: Node | None) -> Wake:
        if old and new and old.metadata == new.metadata:
            return False
        self._ledger.memory.forget()
        return bool(old and new)

    def _on_claim(self, old: ResourceClaim | None, new: ResourceClaim | None) -> Wake:
        if new is None:
            return old is not None and self._ledger.remove(old)
        was_being_allocated = self._ledger.is_being_allocated(new)
        if self._ledger.store(new):
            return True
        if old and _relevant(old) == _relevant(new) and not was_being_allocated:
            return False
        return self._users(new)

    def _on_class(self, old: DeviceClass | None, new: DeviceClass | None) -> Wake:
        if old and new and old.spec == new.spec:
            return False
        self._ledger.memory.forget()
        if new:
            self._inventory.set_class(new)
        elif old:
            self._inventory.remove_class(old.metadata.name)
        return new is not None

    def _on_slice(self, old: ResourceSlice | None, new: ResourceSlice | None) -> Wake:
        """Even a deletion can help: it may mend a pool, or remove a device that a selector fails on."""
        if old and new and old.spec == new.spec:
            return False
        self._ledger.memory.forget()
        if new:
            self._inventory.set_slice(new)
        elif old:
            self._inventory.remove_slice(old.metadata.name)
        return True


def _references(pod: Pod) -> Iterator[tuple[str, str | None, bool]]:
    """Each entry's name, its claim's key (None until generated), and whether it comes from a template."""
    generated = {each.name: each.resource_claim_name for each in pod.status.resource_claim_statuses}
    for entry in pod.spec.resource_claims:
        name = entry.resource_claim_name or generated.get(entry.name)
        if name != "":  # A status without a claim name says that no claim is needed.
            yield entry.name, name and f"{pod.metadata.namespace}/{name}", not entry.resource_claim_name


def _claim_keys(pod: Pod) -> set[str]:
    return {key for _, key, _ in _references(pod) if key}


def _relevant(claim: ResourceClaim) -> object:
    return claim.status, claim.metadata.owner_references
