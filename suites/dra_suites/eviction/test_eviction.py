"""Who is evicted, and how."""

import pytest

from dra_conformance.testing import (
    DRIVER,
    EVICTION,
    EXTENDED_RESOURCES,
    NO_SCHEDULE,
    RULES,
    behaviour,
    condition,
    container,
    count,
    device,
    devices,
    dig,
    in_every_version,
    kinds,
    taint,
    toleration,
)
from dra_suites.eviction.consumers import (
    AFTER_A_CANARY,
    EVENT_REASON,
    allocated,
    bind,
    bound,
    consumer,
    deadline_of,
    from_slice_and_rule,
    in_seconds,
    no_execute,
    require_ahead,
    taint_first_device,
    unbound,
    wait_until,
)

FINALIZER = {"finalizers": ["dra.test/hold"]}


@behaviour("EVICT-01", needs=[EVICTION])
@in_every_version
def test_a_taint_in_the_slice_evicts(scenario):
    """A pod is deleted when its device gets a NoExecute taint in its slice."""
    pool = scenario.publish(devices(1))
    pod = scenario.pod(scenario.claim())
    pod.wait_scheduled()

    pool.set_taints("dev-0", no_execute())

    pod.wait_evicted()


@behaviour("EVICT-02", needs=[EVICTION, RULES, DRIVER])
def test_a_rule_evicts_a_running_pod(scenario):
    """A NoExecute rule gets a running pod deleted, even if its claim tolerates NoSchedule."""
    scenario.start_driver(devices(1))
    pod = scenario.pod(scenario.claim(gpu=count(1, tolerations=[toleration(NO_SCHEDULE)])))
    pod.wait_running()

    scenario.rule(no_execute())

    pod.wait_evicted()


@behaviour("EVICT-03", needs=[EVICTION])
def test_the_pod_is_marked_as_disrupted(scenario):
    """An evicted pod has the condition DisruptionTarget, with reason DeletionByDeviceTaintManager."""
    pool = scenario.publish(devices(1))
    pod = scenario.pod(scenario.template(), metadata=FINALIZER)
    pod.wait_scheduled()

    pool.set_taints("dev-0", no_execute())

    pod.wait("to be deleted", lambda stored: "deletionTimestamp" in stored["metadata"])
    target = condition(pod.get(), "DisruptionTarget")
    assert (target.get("status"), target.get("reason")) == ("True", "DeletionByDeviceTaintManager")


@behaviour("EVICT-04", needs=[EVICTION])
def test_the_deletion_is_graceful(scenario):
    """Eviction is an ordinary delete: the pod gets its grace period, and a finalizer keeps it visible."""
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0", metadata=FINALIZER, terminationGracePeriodSeconds=17)

    pool.set_taints("dev-0", no_execute())

    pod.wait_evicted()
    grace = (change.state["metadata"].get("deletionGracePeriodSeconds") for change in pod.changes())
    assert next(each for each in grace if each is not None) == 17
    assert pod.get("metadata.deletionTimestamp")


@behaviour("EVICT-05", needs=[EVICTION])
def test_each_pod_gets_an_event(scenario):
    """Each evicted pod gets a Normal event with reason DeviceTaintManagerEviction."""
    pool = scenario.publish(devices(1))
    claim = allocated(scenario, pool, "dev-0")
    pods = [bound(scenario, claim), bound(scenario, claim)]

    pool.set_taints("dev-0", no_execute())

    scenario.settle_eviction()
    for pod in pods:
        pod.wait_evicted()
    with scenario.step("later events"):
        events = [pod.wait_event(EVENT_REASON, within=AFTER_A_CANARY) for pod in pods]
    assert [event["type"] for event in events] == ["Normal", "Normal"]


@behaviour("EVICT-05", needs=[EVICTION])
@pytest.mark.disruptive(kubelets=())  # For a controller that has evicted nothing yet.
def test_the_first_pod_gets_an_event(scenario):
    """Each evicted pod gets a Normal event with reason DeviceTaintManagerEviction."""
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0")

    pool.set_taints("dev-0", no_execute())

    pod.wait_evicted()
    assert pod.wait_event(EVENT_REASON)["type"] == "Normal"


@behaviour("EVICT-06", needs=[EVICTION])
def test_no_schedule_does_not_evict(scenario):
    """A pod stays when its device gets a NoSchedule taint."""
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0")

    pool.set_taints("dev-0", taint(NO_SCHEDULE))

    pod.assert_not_evicted()


@behaviour("EVICT-07", needs=[EVICTION, DRIVER])
def test_no_schedule_does_not_stop_the_kubelet(scenario):
    """A pod that bypasses the scheduler starts on an allocated device that is tainted NoSchedule."""
    scenario.start_driver()
    pool = scenario.publish(devices(1, taints=[taint(NO_SCHEDULE)]))
    pod = unbound(scenario, allocated(scenario, pool, "dev-0"))

    bind(scenario, pod)

    pod.wait_running()


@behaviour("EVICT-17", needs=[EVICTION])
def test_all_who_share_a_claim_are_evicted(scenario):
    """All pods that share a claim are evicted when one of its devices is tainted NoExecute."""
    pool = scenario.publish(devices(2))
    claim = allocated(scenario, pool, "dev-0", "dev-1")
    # They linger, or each one's going would give the controller cause to look at the next.
    pods = [bound(scenario, claim, metadata=FINALIZER) for _ in range(3)]

    pool.set_taints("dev-1", no_execute())

    for pod in pods:
        pod.wait_evicted()


@behaviour("EVICT-18", needs=[EVICTION])
def test_neighbours_stay(scenario):
    """Pods on the same node that use other devices, or none, are not evicted."""
    pool, other_pool = scenario.publish(devices(2)), scenario.publish(devices(1))
    victim = consumer(scenario, pool, "dev-0")
    neighbours = [consumer(scenario, pool, "dev-1"), consumer(scenario, other_pool, "dev-0"), bound(scenario)]

    pool.set_taints("dev-0", no_execute())

    victim.wait_evicted()
    scenario.assert_not_evicted(*neighbours)


@behaviour("EVICT-19", needs=[EVICTION])
def test_pods_without_a_node_stay(scenario):
    """A pod is not evicted if it has no node, is not in reservedFor, or only has the name of one that is."""
    pool = scenario.publish(devices(1))
    claim = allocated(scenario, pool, "dev-0")
    reserved, victim = unbound(scenario, claim), bound(scenario, claim)

    pool.set_taints("dev-0", no_execute())

    victim.wait_evicted()
    reserved.assert_not_evicted()


@behaviour("EVICT-19", needs=[EVICTION])
def test_a_pod_without_a_reservation_stays(scenario):
    """A pod is not evicted if it has no node, is not in reservedFor, or only has the name of one that is."""
    claim = allocated(scenario, scenario.publish(devices(1, taints=[no_execute()])), "dev-0")
    unbound(scenario, claim)  # Keeps the claim allocated, since it is not evicted.

    # The claim controller reserves a bound pod's claims in order, and stops at one that is missing.
    unreserved = scenario.pod("missing", claim, node=scenario.node)

    bound(scenario, claim).wait_evicted()
    scenario.settle_eviction()
    reservations = (
        each for change in claim.changes() for each in dig(change.state, "status.reservedFor", ())
    )
    if any(each["uid"] == unreserved.uid for each in reservations):
        raise RuntimeError(f"the set-up did not hold: the claim was reserved for {unreserved!r}")
    unreserved.assert_not_evicted(settle=False)


@behaviour("EVICT-19", needs=[EVICTION])
def test_a_namesake_stays(scenario):
    """A pod is not evicted if it has no node, is not in reservedFor, or only has the name of one that is."""
    pool = scenario.publish(devices(1))
    claim = allocated(scenario, pool, "dev-0")
    original, witness = bound(scenario, claim, name="reused"), bound(scenario, claim)
    pool.set_taints("dev-0", soon := no_execute(age=-in_seconds(10)))
    scenario.settle_eviction()

    scenario.api(kinds.POD).delete_collection(fieldSelector="metadata.name=reused", grace_seconds=0)
    original.wait_gone()
    namesake = bound(scenario, name="reused")
    require_ahead(deadline_of(soon), "the namesake was made")

    wait_until(scenario, deadline_of(soon))
    witness.wait_evicted()
    namesake.assert_not_evicted()


@behaviour("EVICT-20", needs=[EVICTION])
def test_an_outdated_slice_evicts_nothing(scenario):
    """A taint in a slice of an outdated generation of its pool evicts nothing."""
    current = scenario.publish(devices(1), generation=2)
    pod = consumer(scenario, current, "dev-0")

    scenario.publish(devices(1, taints=[no_execute()]), pool=current.name, generation=1)

    pod.assert_not_evicted()
    current.set_taints("dev-0", no_execute())
    pod.wait_evicted()


@behaviour("EVICT-21", needs=[EVICTION, DRIVER])
def test_the_claim_is_freed(scenario):
    """Once the evicted pods have stopped, the claim loses its reservations and its allocation."""
    scenario.start_driver()
    pool = scenario.publish(devices(1))
    claim = scenario.claim()
    pod = scenario.pod(claim)
    pod.wait_running()

    pool.set_taints("dev-0", no_execute())

    pod.wait_evicted()
    claim.wait_deallocated()
    assert claim.consumers() == []


@behaviour("EVICT-22", needs=[EVICTION])
@from_slice_and_rule
def test_no_new_pod_joins_a_tainted_claim(scenario, source):
    """The scheduler adds no pod to an allocated claim whose device is tainted NoExecute."""
    pool = scenario.publish(devices(1))
    claim = allocated(scenario, pool, "dev-0")
    unbound(scenario, claim)  # Keeps the claim allocated, since it is not evicted.
    untaint = taint_first_device(scenario, pool, source, no_execute())

    newcomer = scenario.pod(claim)

    with scenario.step("newcomer"):
        newcomer.wait_unschedulable()
    untaint()
    newcomer.wait_scheduled()


@behaviour("EVICT-23", needs=[EVICTION])
def test_a_latecomer_is_evicted(scenario):
    """A pod that is bound after its device was tainted NoExecute is evicted as well."""
    claim = allocated(scenario, scenario.publish(devices(1, taints=[no_execute()])), "dev-0")
    pod = unbound(scenario, claim)
    pod.assert_not_evicted()

    bind(scenario, pod)

    pod.wait_evicted()


@behaviour("EVICT-24", needs=[EVICTION, DRIVER])
def test_disruption_budgets_are_ignored(scenario):
    """A PodDisruptionBudget does not hold up an eviction."""
    scenario.start_driver()
    pool = scenario.publish(devices(1))
    scenario.create(kinds.DISRUPTION_BUDGET, {"spec": {"selector": {}, "minAvailable": "100%"}})
    pod = scenario.pod(scenario.claim())
    pod.wait_running()
    pod.wait_condition("Ready", "True")  # A budget protects no other pods.

    pool.set_taints("dev-0", no_execute())

    pod.wait_evicted()


@behaviour("EVICT-25", needs=[EVICTION, RULES])
@pytest.mark.parametrize("gone", ["slice", "device"])
def test_a_rule_evicts_from_an_unpublished_device(scenario, gone):
    """A NoExecute rule evicts from an allocated device even if no slice lists it any more."""
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0")
    if gone == "slice":
        pool.delete()
    else:
        pool.set_devices([device("another")])
    scenario.settle_eviction()

    scenario.rule(no_execute(), pool=pool, device="dev-0")

    scenario.settle_eviction()
    with scenario.step("eviction"):
        pod.wait_evicted(within=AFTER_A_CANARY)


@behaviour("EVICT-26", needs=[EVICTION, EXTENDED_RESOURCES])
def test_a_pod_with_an_extended_resource_is_evicted(scenario):
    """A pod that got its device by asking for an extended resource is evicted like any other."""
    pool = scenario.publish(devices(1))
    resource = f"dra.test/{scenario.name}"
    scenario.device_class(extendedResourceName=resource)
    pod = scenario.pod(containers={"main": container(limits={resource: 1})})
    pod.wait_scheduled()

    pool.set_taints("dev-0", no_execute())

    scenario.settle_eviction()
    with scenario.step("eviction"):
        pod.wait_evicted(within=AFTER_A_CANARY)


def starting_pod(scenario):
    """It is bound, and the kubelet is waiting for the driver to prepare its device."""
    plugin = scenario.start_driver()
    plugin.hold("prepare")
    pool = scenario.publish(devices(1))
    pod = scenario.pod(scenario.claim())
    pod.wait_scheduled()
    plugin.wait_call("prepare", outcome="held")
    return plugin, pool, pod


@behaviour("EVICT-39", needs=[EVICTION, DRIVER])
def test_no_execute_before_the_start(scenario):
    """A taint that comes between binding and start evicts the pod if NoExecute, and lets it run if not."""
    _, pool, pod = starting_pod(scenario)

    pool.set_taints("dev-0", no_execute())

    pod.wait_evicted()


@behaviour("EVICT-39", needs=[EVICTION, DRIVER])
def test_no_schedule_before_the_start(scenario):
    """A taint that comes between binding and start evicts the pod if NoExecute, and lets it run if not."""
    plugin, pool, pod = starting_pod(scenario)

    pool.set_taints("dev-0", taint(NO_SCHEDULE))

    pod.assert_not_evicted()
    plugin.resume()
    pod.wait_running()
