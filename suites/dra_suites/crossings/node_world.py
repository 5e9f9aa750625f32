"""A row on a real kubelet, with the fake driver behind its pool."""

import contextlib
import time
from collections import Counter

from dra_conformance.testing import DEVICE_HEALTH, RUNTIME, NotFoundError, PoolConfig, dig, timeouts
from dra_suites.crossings.workload import CLAIM_CONFIG, CLASS_CONFIG, COMPANION
from dra_suites.crossings.world import POOL, World, expect, results_of


def container_statuses(pod):
    statuses = [*dig(pod, "status.initContainerStatuses", ()), *dig(pod, "status.containerStatuses", ())]
    return {each["name"]: each for each in statuses}


class NodeWorld(World):
    def __init__(self, scenario, row, is_foreseen=lambda *_: False):
        super().__init__(scenario, row, is_foreseen, scenario.node)
        pools = [self.supply.as_pool_config()]
        if self.companions:
            pools.append(PoolConfig(name=COMPANION, devices=tuple(self.companions)))
        self.plugin = scenario.start_driver(pools=tuple(pools), health=self.has(DEVICE_HEALTH))
        if older := self.use_companion_claim():
            self.wait_for_pods(
                "an older pod to run", lambda pod: dig(self.latest(pod), "status.phase") == "Running", [older]
            )

    @property
    def running_containers(self):
        names = [each.name for each in self.workload.containers if each.type != "init"]
        return names + [COMPANION] * bool(self.companions)

    def wait_running(self):
        __tracebackhide__ = True
        self.wait_bound("pods that fit", self.pods)
        self.find_claims()

        def running(pod):
            statuses = container_statuses(self.latest(pod))
            return all(dig(statuses.get(name, {}), "state.running") for name in self.running_containers)

        self.wait_for_pods("the pods to run", running, self.pods)

    def wait_for_pods(self, awaited, is_done, pods, *, within=timeouts.POD_START):
        """A kubelet that fails once, as when it is ahead of its authorizer, would rest for over a minute."""
        __tracebackhide__ = True
        next_nudge = time.monotonic() + timeouts.REFUSAL

        def all_done():
            nonlocal next_nudge
            behind = [pod for pod in pods if not is_done(pod)]
            if time.monotonic() > next_nudge:
                next_nudge = time.monotonic() + timeouts.REFUSAL
                for pod in behind:
                    with contextlib.suppress(NotFoundError):
                        pod.nudge()
            return not behind

        self.wait(awaited, all_done, within=within, last_seen=lambda: self.describe() + self._repeats(pods))

    def _repeats(self, pods):
        """A status that shows a device twice is refused, so only the runtime can tell of it."""
        records = self.scenario.cluster.runtime_records(self.node) if self.has(RUNTIME) else ()
        given = [each.cdi_devices for each in records if each.pod_uid in {pod.uid for pod in pods}]
        return "; a container got a CDI device twice" * any(len(set(each)) < len(each) for each in given)

    def must_be_prepared(self, claim):
        """A driver that is called for one device of a claim prepares them all."""
        return "skipNodeOperations" not in self.row.trait.slice or bool(results_of(claim, COMPANION))

    def due(self, pod):
        """By container, the allocation results that it must get. The companion's are not among them."""
        claim, workload = self.claims[self.pods.index(pod)], self.workload
        mappings = dig(self.latest(pod), "status.extendedResourceClaimStatus.requestMappings", ())
        found = {}
        for each in workload.containers:
            if workload.is_extended:
                requests = [entry["requestName"] for entry in mappings if entry["containerName"] == each.name]
            else:
                requests = workload.requests_used_by(each)
            found[each.name] = [r for r in results_of(claim) if r["request"].partition("/")[0] in requests]
        if workload.is_extended:
            asked = {
                each.name: self.row.request.counts[0] * (each.uses != "nothing")
                for each in workload.containers
            }
            expect(
                "the devices that are mapped to each container", {k: len(v) for k, v in found.items()}, asked
            )
            at_once = Counter(id(r) for name in found if name in self.running_containers for r in found[name])
            expect("allocations that two running containers have", max(at_once.values(), default=1), 1)
        return {name: results if self.must_be_prepared(claim) else [] for name, results in found.items()}

    def check_devices(self, pod):
        __tracebackhide__ = True
        for name, results in self.due(pod).items():
            given = pod.devices(name)
            expect(
                "a container's devices",
                sorted((each.pool, each.device, each.request) for each in given),
                sorted((POOL, each["device"], each["request"]) for each in results),
            )
            for each in given:
                of_claim = (CLAIM_CONFIG,) * (not self.workload.is_extended and each.parent_request == "gpu")
                expect(
                    "a device's configuration",
                    each.class_config + each.claim_config,
                    (CLASS_CONFIG, *of_claim),
                )
        if self.companions:
            expect("the pools of the companion", [each.pool for each in pod.devices(COMPANION)], [COMPANION])

    def check_pod_resources(self, *, exactly=True):
        __tracebackhide__ = True
        listed = self.scenario.cluster.agent(self.node).list_pod_resources(self.scenario.namespace)
        missing, surplus = [], []
        for pod, claim in zip(self.pods, self.claims, strict=True):
            due, claim_name = self.due(pod), claim["metadata"]["name"]
            for name in self.running_containers:
                devices = listed.get(pod.name, {}).get(name, [])
                seen = Counter(
                    (each.claim, each.device) if each.pool == POOL else each.pool for each in devices
                )
                wanted = Counter(
                    [COMPANION] if name == COMPANION else [(claim_name, r["device"]) for r in due[name]]
                )
                missing += [(name, each) for each in wanted - seen]
                surplus += [(name, each) for each in seen - wanted]
        expect("devices that are not listed", missing, [])
        expect("devices that are listed for a container that does not have them", surplus * exactly, [])

    def check_prepared(self):
        __tracebackhide__ = True
        prepared = self.plugin.prepared()
        for claim in self.distinct_claims:
            expect(
                "the claim is prepared", claim["metadata"]["uid"] in prepared, self.must_be_prepared(claim)
            )

    def end(self, pods):
        __tracebackhide__ = True
        ending = self.row.ending.name
        for pod in pods:
            if ending != "finished":
                pod.delete(force=ending == "force-deleted")
                continue
            for each in self.latest(pod)["spec"]["containers"]:
                self.scenario.cluster.exit_container(self.node, pod.uid, each["name"])

        def ended(pod):
            return (
                dig(self.latest(pod), "status.phase") == "Succeeded"
                if ending == "finished"
                else self.is_gone(pod)
            )

        self.wait_for_pods("the pods to end", ended, pods)

    def wait_unprepared(self):
        __tracebackhide__ = True
        uids = {claim["metadata"]["uid"] for claim in self.claims}
        self.wait(
            "the claims to be unprepared",
            lambda: uids.isdisjoint(self.plugin.prepared()),
            last_seen=lambda: "; ".join(map(str, self.plugin.calls()[-3:])),
            within=timeouts.KUBELET_RETRY,
        )
